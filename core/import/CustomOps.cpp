#include "core/import/CustomOps.h"

#include "core/import/Importer.h"
#include "core/import/ModelFile.h"
#include "core/import/mlir/MlirFile.h"

#include <llvm/ADT/StringSet.h>

using namespace mlir;
using onnx::AttributeProto;

namespace tenon::importer {
namespace {

constexpr StringLiteral kAttributeArgument = "tn.attribute";

/// Null unless it holds numbers.
Value valueOf(Builder &b, const AttributeProto &attribute) {
  const Type real = b.ops().getF32Type();
  switch (attribute.type()) {
  case AttributeProto::FLOAT:
    return b.scalar(real, attribute.f());
  case AttributeProto::FLOATS:
    return b.reals(real, llvm::to_vector_of<double>(attribute.floats()));
  case AttributeProto::INT:
    return b.reshape(b.integers(attribute.i()), {});
  case AttributeProto::INTS:
    return b.integers(llvm::to_vector(attribute.ints()));
  default:
    return {};
  }
}

Value attributeFor(Builder &b, const onnx::NodeProto &node, StringRef name, Type declared) {
  const auto found =
      llvm::find_if(node.attribute(), [&](auto &each) { return each.name() == name; });
  const Value value = found == node.attribute().end() ? Value() : valueOf(b, *found);
  const Type element = raisedElementType(declared);
  if (value && element && (element.isFloat() || !isFloat(value)))
    return b.cast(value, element);
  (void)b.refuse("the op needs an attribute '{0}' that suits {1}", name, declared);
  return b.integers(0);
}

} // namespace

FailureOr<CustomOps> CustomOps::load(ArrayRef<std::filesystem::path> files, Location location) {
  CustomOps ops;
  llvm::StringSet<> defined;
  for (const std::filesystem::path &file : files) {
    SmallVector<std::string> names;
    if (isMlirText(file)) {
      OwningOpRef<ModuleOp> module = parseMlir(file, *location.getContext());
      if (!module || failed(lowerUpstream(*module)))
        return failure();
      for (auto function : module->getOps<func::FuncOp>())
        if (function.isPublic())
          ops.inLinalg[names.emplace_back(function.getName())] = function;
      ops.modules.push_back(std::move(module));
    } else {
      FailureOr<ModelFile> model = loadModel(file, location);
      if (failed(model))
        return failure();
      names = model->functions.names();
      ops.inOnnx.adopt(std::move(model->functions));
    }
    if (names.empty())
      return refuse(location, "'{0}' has no function to define an op", file.string());
    for (const std::string &name : names) {
      if (!isCustomName(name))
        return refuse(location, "the op '{0}' in '{1}' needs a domain, as in 'com.acme.{0}'", name,
                      file.string());
      if (!defined.insert(name).second)
        return refuse(location, "the op '{0}' is defined again in '{1}'", name, file.string());
    }
  }
  return ops;
}

Values buildCustomOp(Builder &b, StringRef name, ValueRange inputs,
                     ArrayRef<NamedAttribute> parameters, function_ref<Values(ValueRange)> build) {
  const Location location = b.location();
  const DictionaryAttr dictionary = b.ops().getDictionaryAttr(parameters);
  // The body is built in place, but the op's results are known only after it.
  auto draft = tn::CompositeOp::create(b.ops(), location, TypeRange(), name, inputs, dictionary);
  Block &body = draft.getDecomposition().emplaceBlock();
  body.addArguments(inputs.getTypes(), SmallVector<Location>(inputs.size(), location));
  Values results;
  b.inBlock(body, [&] {
    results = build(body.getArguments());
    tn::YieldOp::create(b.ops(), location, results);
  });
  b.setLocation(location);
  if (b.hasFailed())
    return {};
  // They are parts of the one node.
  body.walk([&](Operation *op) { op->setLoc(location); });
  auto op = tn::CompositeOp::create(b.ops(), location, TypeRange(ValueRange(results)), name, inputs,
                                    dictionary);
  op.getDecomposition().takeBody(draft.getDecomposition());
  draft.erase();
  b.finish(op);
  return op.getResults();
}

SmallVector<NamedAttribute> parametersOf(const onnx::NodeProto &node, mlir::Builder &builder) {
  SmallVector<NamedAttribute> parameters;
  for (const AttributeProto &attribute : node.attribute()) {
    auto add = [&](AttributeProto::AttributeType type, Attribute value) {
      if (attribute.type() == type && !attribute.name().empty())
        parameters.emplace_back(attribute.name(), value);
    };
    add(AttributeProto::FLOAT, builder.getF32FloatAttr(attribute.f()));
    add(AttributeProto::INT, builder.getI64IntegerAttr(attribute.i()));
    add(AttributeProto::STRING, builder.getStringAttr(attribute.s()));
    add(AttributeProto::FLOATS, builder.getDenseF32ArrayAttr(llvm::to_vector(attribute.floats())));
    add(AttributeProto::INTS, builder.getDenseI64ArrayAttr(llvm::to_vector(attribute.ints())));
  }
  return parameters;
}

Values callForNode(Builder &b, func::FuncOp function, const LinalgFunctions &library,
                   const onnx::NodeProto &node, ValueRange inputs) {
  Values arguments = inputs;
  llvm::StringSet<> taken;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    if (auto name = function.getArgAttrOfType<StringAttr>(index, kAttributeArgument)) {
      taken.insert(name);
      arguments.insert(arguments.begin() + std::min(index, arguments.size()),
                       attributeFor(b, node, name, type));
    }
  }
  for (const AttributeProto &attribute : node.attribute())
    if (!taken.contains(attribute.name()))
      (void)b.refuse("the function has no attribute '{0}'", attribute.name());
  for (auto [type, argument] : llvm::zip(function.getArgumentTypes(), arguments))
    if (!isa<ShapedType>(type) && rankOf(argument) != 0)
      (void)b.refuse("one {0} is expected, but it gets {1}", type, describe(argument.getType()));
  return Raiser(b, library).call(function, arguments);
}

} // namespace tenon::importer
