#include "core/target/PluginDialect.h"

#include "core/target/Faults.h"
#include "core/target/PluginOp.h"

#include <mlir/Dialect/IRDL/IR/IRDL.h>
#include <mlir/Dialect/IRDL/IRDLVerifiers.h>
#include <mlir/IR/ExtensibleDialect.h>

using namespace mlir;

namespace tenon {
namespace {

/// The subset leaves out types, attributes and regions, which rules cannot build, and `c_pred`,
/// which loads and then crashes.
bool isAccepted(Operation *op) {
  if (auto base = dyn_cast<irdl::BaseOp>(op))
    return base.getBaseName().has_value();
  return isa<irdl::OperandsOp, irdl::ResultsOp, irdl::AttributesOp, irdl::IsOp, irdl::AnyOp,
             irdl::AnyOfOp, irdl::AllOfOp>(op);
}

/// Where `operands` or `results` has its variadic or optional entry.
llvm::Expected<std::optional<unsigned>> findVariadic(ArrayRef<irdl::VariadicityAttr> entries) {
  std::optional<unsigned> found;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    if (entry.getValue() == irdl::Variadicity::single)
      continue;
    if (found)
      return fault("only one operand, and one result, may be variadic or optional");
    found = index;
  }
  return found;
}

llvm::Error readOperands(irdl::OperationOp op, OpDeclaration &declaration) {
  auto operands = op.getOp<irdl::OperandsOp>();
  if (!operands)
    return llvm::Error::success();
  for (StringRef name : operands->getNames().getAsValueRange<StringAttr>())
    declaration.operands.push_back({name});
  return findVariadic(operands->getVariadicity()).moveInto(declaration.variadicOperand);
}

/// PDL's verifier asks these traits whether an op may be created without result types.
llvm::Error readResults(irdl::OperationOp op, OpDeclaration &declaration) {
  auto results = op.getOp<irdl::ResultsOp>();
  if (!results || results->getArgs().empty()) {
    declaration.traits.push_back(TypeID::get<OpTrait::ZeroResults>());
    return llvm::Error::success();
  }
  std::optional<unsigned> variadic;
  if (llvm::Error error = findVariadic(results->getVariadicity()).moveInto(variadic))
    return error;
  if (variadic && results->getArgs().size() == 1)
    declaration.traits.push_back(TypeID::get<OpTrait::VariadicResults>());
  return llvm::Error::success();
}

llvm::Error addTrait(StringRef trait, OpDeclaration &declaration) {
  if (trait == "pure")
    declaration.isPure = true;
  else if (trait == "commutative")
    declaration.traits.push_back(TypeID::get<OpTrait::IsCommutative>());
  else
    return fault("the trait '{0}' is neither 'pure' nor 'commutative'", trait);
  return llvm::Error::success();
}

llvm::Error addEffect(StringRef effect, StringRef operandName, OpDeclaration &declaration) {
  auto *operand = llvm::find_if(declaration.operands,
                                [&](const auto &entry) { return entry.name == operandName; });
  if (operand == declaration.operands.end())
    return fault("it {0} '{1}', which is none of its operands", effect, operandName);
  (effect == "reads" ? operand->isRead : operand->isWritten) = true;
  return llvm::Error::success();
}

llvm::Error readTraitsAndEffects(irdl::OperationOp op, OpDeclaration &declaration) {
  bool hasEffects = false;
  for (NamedAttribute attribute : op->getDiscardableAttrs()) {
    StringRef key = attribute.getName();
    if (!llvm::is_contained({"traits", "reads", "writes"}, key))
      return fault("'{0}' is none of 'traits', 'reads' and 'writes'", key);
    auto list = dyn_cast<ArrayAttr>(attribute.getValue());
    if (!list || !llvm::all_of(list, llvm::IsaPred<StringAttr>))
      return fault("'{0}' is not a list of strings", key);
    for (StringRef entry : list.getAsValueRange<StringAttr>()) {
      bool isTrait = key == "traits";
      hasEffects |= !isTrait;
      if (auto error = isTrait ? addTrait(entry, declaration) : addEffect(key, entry, declaration))
        return error;
    }
  }
  if (declaration.isPure && hasEffects)
    return fault("a pure op neither reads nor writes");
  return llvm::Error::success();
}

llvm::Error readOperation(irdl::OperationOp op, OpDeclaration &declaration) {
  for (Operation &part : op.getBody().getOps())
    if (!isAccepted(&part))
      return fault("{0} is outside the accepted subset of IRDL", part.getName());
  if (auto attributes = op.getOp<irdl::AttributesOp>())
    llvm::append_range(declaration.attributes,
                       attributes->getAttributeValueNames().getAsValueRange<StringAttr>());
  for (auto read : {readOperands, readResults, readTraitsAndEffects})
    if (llvm::Error error = read(op, declaration))
      return error;

  const DenseMap<irdl::TypeOp, std::unique_ptr<DynamicTypeDefinition>> noTypes;
  const DenseMap<irdl::AttributeOp, std::unique_ptr<DynamicAttrDefinition>> noAttributes;
  return captureDiagnostic(op.getContext(), [&] {
    declaration.verify = irdl::createVerifier(op, noTypes, noAttributes);
    return success(static_cast<bool>(declaration.verify));
  });
}

llvm::Expected<std::vector<OpDeclaration>> readDialect(ModuleOp module, StringRef plugin) {
  Block &body = *module.getBody();
  auto dialect = llvm::hasSingleElement(body) ? dyn_cast<irdl::DialectOp>(body.front()) : nullptr;
  if (!dialect || dialect.getSymName() != plugin)
    return fault("its IRDL must be one `irdl.dialect @{0}`", plugin);

  std::vector<OpDeclaration> declarations;
  for (Operation &member : dialect.getBody().getOps()) {
    auto op = dyn_cast<irdl::OperationOp>(member);
    if (!op)
      return fault("{0} is outside the accepted subset of IRDL", member.getName());
    OpDeclaration &declaration = declarations.emplace_back();
    declaration.name = (plugin + "." + op.getSymName()).str();
    if (llvm::Error error = readOperation(op, declaration))
      return fault("op '{0}': {1}", declaration.name, toString(std::move(error)));
  }
  return declarations;
}

} // namespace

llvm::Expected<Dialect *> loadPluginDialect(MLIRContext *context, StringRef plugin,
                                            StringRef irdl) {
  context->loadDialect<irdl::IRDLDialect>();
  if (Dialect *existing = context->getOrLoadDialect(plugin)) {
    if (!isa<DynamicDialect>(existing))
      return fault("the compiler has a dialect of its own named '{0}'", plugin);
    return existing;
  }

  auto module = parsePluginText(context, irdl, "IRDL");
  if (!module)
    return module.takeError();
  auto declarations = readDialect(**module, plugin);
  if (!declarations)
    return declarations.takeError();
  return context->getOrLoadDynamicDialect(plugin, [&](DynamicDialect *dialect) {
    for (OpDeclaration &declaration : *declarations)
      registerPluginOp(dialect, std::move(declaration));
  });
}

} // namespace tenon
