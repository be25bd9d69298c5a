#include "core/plan/Interface.h"

#include "core/target/Types.h"
#include "core/tn/Constants.h"
#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {
namespace {

using hal::Program;

bool isSize(Type type) {
  return type == RankedTensorType::get({}, IntegerType::get(type.getContext(), 64));
}

SmallVector<uint32_t> boundedAxesOf(Type tensor) {
  SmallVector<uint32_t> axes;
  for (auto [axis, extent] : llvm::enumerate(tn::extentsOf(tensor)))
    if (!extent.isStatic())
      axes.push_back(axis);
  return axes;
}

/// Null unless the dimension's extent is one symbol.
AffineSymbolExpr symbolOf(Type tensor, uint32_t axis) {
  return dyn_cast<AffineSymbolExpr>(tn::extentsOf(tensor)[axis].expression(tensor.getContext()));
}

IntegerAttr leastOf(func::FuncOp main, unsigned argument) {
  return main.getArgAttrOfType<IntegerAttr>(argument, tn::kLeastAttribute);
}

unsigned inputCount(func::FuncOp main) {
  unsigned count = 0;
  while (count < main.getNumArguments() && !leastOf(main, count))
    ++count;
  return count;
}

/// How many results are outputs, and how many sizes those call for.
std::pair<unsigned, unsigned> countResults(func::FuncOp main) {
  unsigned outputs = 0;
  unsigned sizes = 0;
  while (outputs + sizes < main.getNumResults())
    sizes += boundedAxesOf(main.getResultTypes()[outputs++]).size();
  return {outputs, sizes};
}

/// `attributes` are those of the argument or result, and may be null.
std::string nameOf(DictionaryAttr attributes, StringRef kind, unsigned index) {
  auto name = attributes ? attributes.getAs<StringAttr>(tn::kNameAttribute) : nullptr;
  return name ? name.str() : (kind + "_" + Twine(index)).str();
}

hal::TensorType typeOf(Type tensor, DictionaryAttr attributes) {
  auto type = cast<ShapedType>(tensor);
  auto stored = attributes ? attributes.getAs<TypeAttr>(tn::kStoredAttribute) : nullptr;
  return {toElementType(stored ? stored.getValue() : type.getElementType()), type.getShape().vec()};
}

LogicalResult verifyArguments(func::FuncOp main) {
  const unsigned inputs = inputCount(main);
  const auto sizes = main.getArguments().drop_front(inputs);
  SmallVector<int64_t> bounds(sizes.size(), -1);
  for (const BlockArgument input : main.getArguments().take_front(inputs)) {
    auto type = cast<ShapedType>(input.getType());
    for (const uint32_t axis : boundedAxesOf(type)) {
      const AffineSymbolExpr symbol = symbolOf(type, axis);
      if (!symbol || symbol.getPosition() >= sizes.size())
        return emitError(input.getLoc(), "a bounded dimension of an input must be one symbol, "
                                         "whose value is an argument");
      bounds[symbol.getPosition()] = type.getDimSize(axis);
    }
  }
  for (auto [size, bound] : llvm::zip_equal(sizes, bounds)) {
    const IntegerAttr least = leastOf(main, size.getArgNumber());
    if (!least || !isSize(size.getType()))
      return emitError(size.getLoc(), "the inputs must be followed only by sizes, each a "
                                      "tensor<i64> with tn.least");
    if (least.getInt() < 0 || least.getInt() > bound)
      return emitError(size.getLoc(), "a size must be that of an input, with tn.least between 0 "
                                      "and its bound");
  }
  return success();
}

LogicalResult verifyResults(func::FuncOp main) {
  const auto [outputs, sizes] = countResults(main);
  if (outputs + sizes != main.getNumResults() ||
      !llvm::all_of(main.getResultTypes().drop_front(outputs), isSize))
    return emitError(main.getLoc(), "the outputs must be followed by a tensor<i64> for each of "
                                    "their bounded dimensions");
  return success();
}

} // namespace

LogicalResult verifyInterface(func::FuncOp main) {
  return success(succeeded(verifyArguments(main)) && succeeded(verifyResults(main)));
}

std::vector<Program::Input> inputsOf(func::FuncOp main) {
  std::vector<Program::Input> inputs;
  for (const unsigned index : llvm::seq(inputCount(main))) {
    const Type type = main.getArgumentTypes()[index];
    const DictionaryAttr attributes = main.getArgAttrDict(index);
    Program::Input &input = inputs.emplace_back();
    input.name = nameOf(attributes, "input", index);
    input.type = typeOf(type, attributes);
    for (const uint32_t axis : boundedAxesOf(type))
      input.boundedAxes.push_back({axis, symbolOf(type, axis).getPosition()});
    if (auto value = main.getArgAttrOfType<ElementsAttr>(index, tn::kSpecializedAttribute)) {
      const AsmResourceBlob blob = tn::constantBytes(value);
      const auto bytes = std::as_bytes(std::span(blob.getData().data(), blob.getData().size()));
      input.requiredValue.emplace(bytes.begin(), bytes.end());
    }
  }
  return inputs;
}

std::vector<Program::Symbol> symbolsOf(func::FuncOp main) {
  std::vector<Program::Symbol> symbols;
  for (const unsigned index : llvm::seq(inputCount(main), main.getNumArguments()))
    symbols.push_back({leastOf(main, index).getInt()});
  return symbols;
}

std::vector<Program::Output> outputsOf(func::FuncOp main) {
  std::vector<Program::Output> outputs;
  for (const unsigned index : llvm::seq(countResults(main).first)) {
    const Type type = main.getResultTypes()[index];
    const DictionaryAttr attributes = main.getResultAttrDict(index);
    Program::Output &output = outputs.emplace_back();
    output.name = nameOf(attributes, "output", index);
    output.type = typeOf(type, attributes);
    for (const uint32_t axis : boundedAxesOf(type))
      output.extents.push_back({axis});
  }
  return outputs;
}

} // namespace tenon
