#include "core/target/PluginOp.h"

#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

using namespace mlir;

namespace tenon {
namespace {

using ErrorEmitter = function_ref<InFlightDiagnostic()>;

/// Keeps its attributes in the op's dictionary, and has the generic syntax.
class PluginOp : private SelfOwningTypeID, public OperationName::Impl {
public:
  PluginOp(Dialect *dialect, OpDeclaration declaration)
      : Impl(declaration.name, dialect, SelfOwningTypeID::getTypeID(), {}),
        declaration_(std::move(declaration)) {}

  static const OpDeclaration &declarationOf(Operation *op) {
    auto *impl = static_cast<const Impl *>(op->getName().getAsOpaquePointer());
    return static_cast<const PluginOp *>(impl)->declaration_;
  }

  bool hasTrait(TypeID trait) final { return llvm::is_contained(declaration_.traits, trait); }

  LogicalResult verifyInvariants(Operation *op) final {
    for (NamedAttribute attribute : op->getAttrs()) {
      StringRef key = attribute.getName();
      bool belongsToDialect = key.contains('.');
      if (!belongsToDialect && !llvm::is_contained(declaration_.attributes, key))
        return op->emitOpError("has the undeclared attribute '") << key << "'";
    }
    return declaration_.verify(op);
  }
  LogicalResult verifyRegionInvariants(Operation *) final { return success(); }

  OperationName::ParseAssemblyFn getParseAssemblyFn() final {
    return [](OpAsmParser &parser, OperationState &) -> ParseResult {
      return parser.emitError(parser.getNameLoc(), "has only the generic syntax");
    };
  }
  void printAssembly(Operation *op, OpAsmPrinter &printer, StringRef) final {
    printer.printGenericOp(op);
  }

  LogicalResult foldHook(Operation *, ArrayRef<Attribute>, SmallVectorImpl<OpFoldResult> &) final {
    return failure();
  }
  void getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) final {}
  void populateDefaultAttrs(const OperationName &, NamedAttrList &) final {}

  // It has no properties.
  std::optional<Attribute> getInherentAttr(Operation *, StringRef) final { return std::nullopt; }
  void setInherentAttr(Operation *, StringAttr, Attribute) final {}
  void populateInherentAttrs(Operation *, NamedAttrList &) final {}
  LogicalResult verifyInherentAttrs(OperationName, NamedAttrList &, ErrorEmitter) final {
    return success();
  }
  int getOpPropertyByteSize() final { return 0; }
  void initProperties(OperationName, OpaqueProperties, OpaqueProperties) final {}
  void deleteProperties(OpaqueProperties) final {}
  void populateDefaultProperties(OperationName, OpaqueProperties) final {}
  LogicalResult setPropertiesFromAttr(OperationName, OpaqueProperties, Attribute,
                                      ErrorEmitter emitError) final {
    return emitError() << "a plugin's op has no properties";
  }
  Attribute getPropertiesAsAttr(Operation *) final { return {}; }
  void copyProperties(OpaqueProperties, OpaqueProperties) final {}
  bool compareProperties(OpaqueProperties, OpaqueProperties) final { return true; }
  llvm::hash_code hashProperties(OpaqueProperties) final { return {}; }

private:
  OpDeclaration declaration_;
};

const OpDeclaration::Operand &declarationOf(OpOperand &operand) {
  const OpDeclaration &op = PluginOp::declarationOf(operand.getOwner());
  unsigned index = operand.getOperandNumber();
  if (!op.variadicOperand || index < *op.variadicOperand)
    return op.operands[index];
  size_t fromEnd = operand.getOwner()->getNumOperands() - index;
  bool followsVariadic = fromEnd < op.operands.size() - *op.variadicOperand;
  return op.operands[followsVariadic ? op.operands.size() - fromEnd : *op.variadicOperand];
}

struct DeclaredEffects : MemoryEffectOpInterface::FallbackModel<DeclaredEffects> {
  void getEffects(Operation *op, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) const {
    for (OpOperand &operand : op->getOpOperands()) {
      if (declarationOf(operand).isRead)
        effects.emplace_back(MemoryEffects::Read::get(), &operand);
      if (declarationOf(operand).isWritten)
        effects.emplace_back(MemoryEffects::Write::get(), &operand);
    }
  }
};

struct AlwaysSpeculatable : ConditionallySpeculatable::FallbackModel<AlwaysSpeculatable> {
  Speculation::Speculatability getSpeculatability(Operation *) const {
    return Speculation::Speculatable;
  }
};

} // namespace

void registerPluginOp(Dialect *dialect, OpDeclaration declaration) {
  bool isPure = declaration.isPure;
  bool touchesMemory = llvm::any_of(declaration.operands, [](const auto &operand) {
    return operand.isRead || operand.isWritten;
  });
  SmallVector<StringRef> attributes = declaration.attributes;

  auto op = std::make_unique<PluginOp>(dialect, std::move(declaration));
  if (isPure || touchesMemory)
    op->getInterfaceMap().insertModels<DeclaredEffects>();
  if (isPure)
    op->getInterfaceMap().insertModels<AlwaysSpeculatable>();
  RegisteredOperationName::insert(std::move(op), attributes);
}

} // namespace tenon
