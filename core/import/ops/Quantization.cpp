// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "core/import/ops/Quantization.h"

#include "core/graph/Quantization.h"
#include "core/import/Converters.h"
#include "core/import/StorageTypes.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Type byteType(Builder &b) {
  return b.ops().getIntegerType(8, /*isSigned=*/false);
}

/// Gives the scale and the zero point one shape, which has only the axes along which they vary.
graph::Scaled align(Builder &b, Value values, Quantizer quantizer, Type storage) {
  Value zero = quantizer.zero ? quantizer.zero : b.scalar(storage, 0);
  if (elementTypeOf(zero) != storage)
    (void)b.refuse("the zero point is {0}, but the quantized tensor is {1}",
                   describe(elementTypeOf(zero)), describe(storage));
  Shape shape = b.commonShape(shapeOf(quantizer.scale), shapeOf(zero));
  Sizes axes;
  Shape sizes;
  for (auto [index, size] : llvm::enumerate(shape)) {
    int64_t axis = rankOf(values) - std::ssize(shape) + static_cast<int64_t>(index);
    if (size == 1)
      continue;
    if (axis < 0 || shapeOf(values)[axis] != size)
      (void)b.refuse("scales and zero points of shape {0} do not suit a tensor of shape {1}",
                     describe(shape), describe(shapeOf(values)));
    axes.push_back(axis);
    sizes.push_back(size);
  }
  auto squeeze = [&](Value parameter) { return b.reshape(b.broadcastTo(parameter, shape), sizes); };
  return {values, squeeze(quantizer.scale), squeeze(zero), axes};
}

Value build(Builder &b, Value (*composite)(graph::Expressions &, const graph::Scaled &),
            const graph::Scaled &operand) {
  if (b.hasFailed())
    return operand.values;
  graph::Expressions e(b.ops(), b.location());
  return b.finish(composite(e, operand).getDefiningOp());
}

Value quantizeToStorage(Builder &b, Value numbers, Quantizer quantizer, Type type, bool saturates) {
  Value zero = decode(b, quantizer.zero);
  if (auto integer = dyn_cast<IntegerType>(type)) {
    double count = 1 << integer.getWidth();
    double least = integer.isUnsigned() ? 0 : -count / 2;
    Value bytes = quantize(b, numbers, {quantizer.scale, zero}, decodedType(type));
    return encode(b, b.clamp(bytes, least, least + count - 1), type);
  }
  Value steps = b.map(Div, {b.cast(numbers, elementTypeOf(quantizer.scale)), quantizer.scale});
  if (zero)
    steps = b.map(Add, {steps, b.broadcastTo(b.cast(zero, elementTypeOf(steps)), shapeOf(steps))});
  return encode(b, steps, type, {saturates});
}

/// Converts `x` with a scale for each block of `blockSize` elements along `axis`.
Outputs convertBlocks(Builder &b, Value x, Quantizer quantizer, int64_t axis, int64_t blockSize,
                      function_ref<Value(Value, Quantizer)> convert) {
  int64_t length = b.fixed(shapeOf(x)[axis]);
  blockSize = std::min(blockSize, std::max<int64_t>(length, 1));
  Shape shape = shapeOf(x);
  shape[axis] = llvm::divideCeilSigned(length, blockSize);
  for (Value parameter : {quantizer.scale, quantizer.zero})
    if (parameter && shapeOf(parameter) != shape)
      return b.refuse("blocks of {0} need scales and zero points of shape {1}, but one has {2}",
                      blockSize, describe(shape), describe(shapeOf(parameter)));

  Sizes missing(rankOf(x), 0);
  missing[axis] = shape[axis].bound() * blockSize - length;
  Value padded = b.pad(x, Sizes(rankOf(x), 0), missing, b.element(elementTypeOf(x), 0));
  shape.insert(shape.begin() + axis + 1, 1);
  for (Value *parameter : {&quantizer.scale, &quantizer.zero})
    *parameter = *parameter ? b.reshape(*parameter, shape) : nullptr;
  shape[axis + 1] = blockSize;
  Value converted = b.reshape(convert(b.reshape(padded, shape), quantizer), shapeOf(padded));
  return missing[axis] == 0 ? converted : b.slice(converted, axis, 0, length);
}

/// Converts `x` for the whole tensor, for each index along an axis, or by blocks.
Outputs convertByAttributes(Node &node, Builder &b, Value x, Quantizer quantizer,
                            function_ref<Value(Value, Quantizer)> convert) {
  int64_t givenAxis = node.integer("axis").value_or(1);
  int64_t blockSize = node.integer("block_size").value_or(0);
  if (blockSize < 0)
    return b.refuse("attribute 'block_size' is {0}, but cannot be negative", blockSize);
  if (!isFloat(quantizer.scale))
    return b.refuse("the scale must be a float, but is {0}", describe(quantizer.scale.getType()));
  auto isSingle = [](Value parameter) {
    return !parameter || shapeOf(parameter).elementCount() == 1;
  };
  if (isSingle(quantizer.scale) && isSingle(quantizer.zero))
    return convert(x, quantizer);

  FailureOr<int64_t> axis = node.axis(givenAxis, rankOf(x));
  if (failed(axis))
    return failure();
  if (blockSize > 0)
    return convertBlocks(b, x, quantizer, *axis, blockSize, convert);
  if (rankOf(quantizer.scale) > 1)
    return b.refuse("a scale of shape {0} needs the attribute 'block_size'",
                    describe(shapeOf(quantizer.scale)));
  return convert(x, quantizer.along(b, x, *axis));
}

/// An attribute that names an element type, or by 0 none.
Type optionalType(Node &node, StringRef name) {
  return node.flag(name) ? node.elementType(name) : nullptr;
}

Outputs convertQuantizeLinear(Node &node, Builder &b) {
  bool saturates = node.flag("saturate", true);
  Quantizer quantizer = {decode(b, node.input(1)), node.input(2)};
  Type type = optionalType(node, "output_dtype");
  if (type && quantizer.zero && type != elementTypeOf(quantizer.zero))
    return b.refuse("attribute 'output_dtype' is {0}, but the zero point is {1}", describe(type),
                    describe(elementTypeOf(quantizer.zero)));
  if (Type precision = optionalType(node, "precision"))
    quantizer.scale = b.cast(quantizer.scale, precision);
  return convertByAttributes(node, b, node.input(0), quantizer, [&](Value x, Quantizer each) {
    return quantize(b, x, each, type ? type : byteType(b), saturates);
  });
}

Outputs convertDequantizeLinear(Node &node, Builder &b) {
  Quantizer quantizer = {decode(b, node.input(1)), node.input(2)};
  if (Type type = optionalType(node, "output_dtype"))
    quantizer.scale = b.cast(quantizer.scale, type);
  return convertByAttributes(node, b, node.input(0), quantizer,
                             [&](Value x, Quantizer each) { return dequantize(b, x, each); });
}

Outputs convertDynamicQuantizeLinear(Node &node, Builder &b) {
  Quantizer quantizer = fitQuantizer(b, node.input(0));
  return SmallVector{quantize(b, node.input(0), quantizer, byteType(b)), quantizer.scale,
                     quantizer.zero};
}

} // namespace

Quantizer Quantizer::along(Builder &b, Value x, int64_t axis) const {
  auto place = [&](Value parameter) {
    if (!parameter || rankOf(parameter) != 1 || axis < 0 || axis >= rankOf(x))
      return parameter;
    Shape shape = Sizes(rankOf(x) - axis, 1);
    shape.front() = shapeOf(parameter).front();
    return b.reshape(parameter, shape);
  };
  return {place(scale), place(zero)};
}

Value dequantize(Builder &b, Value integers, Quantizer quantizer) {
  integers = decode(b, integers);
  quantizer.zero = decode(b, quantizer.zero);
  return build(b, graph::dequantize, align(b, integers, quantizer, elementTypeOf(integers)));
}

Value quantize(Builder &b, Value numbers, Quantizer quantizer, Type fallback, bool saturates) {
  Type type = quantizer.zero ? elementTypeOf(quantizer.zero) : fallback;
  if (tn::isStorageType(type))
    return quantizeToStorage(b, numbers, quantizer, type, saturates);
  if (!isa<IntegerType>(type) || type.isInteger(1) || !isFloat(quantizer.scale))
    (void)b.refuse("cannot quantize to {0} with a scale of {1}", describe(type),
                   describe(elementTypeOf(quantizer.scale)));
  return build(b, graph::quantize,
               align(b, b.cast(numbers, elementTypeOf(quantizer.scale)), quantizer, type));
}

Quantizer fitQuantizer(Builder &b, Value x) {
  Sizes axes = axisRange(0, rankOf(x));
  Value least = b.map(Min, {b.reduce(tn::ReduceKind::Min, x, axes), 0.0});
  Value range = b.map(Sub, {b.map(Max, {b.reduce(tn::ReduceKind::Max, x, axes), 0.0}), least});
  // For a tensor of zeros, the specification's formula would divide 0 by 0.
  Value scale = b.map(Select, {b.map(Eq, {range, 0.0}), 1.0, b.map(Div, {range, 255.0})});
  return {scale, b.cast(b.map(Round, {b.map(Neg, {b.map(Div, {least, scale})})}), byteType(b))};
}

void addQuantization(Converters &converters) {
  converters["DequantizeLinear"] = {2, convertDequantizeLinear};
  converters["DynamicQuantizeLinear"] = {1, convertDynamicQuantizeLinear};
  converters["QuantizeLinear"] = {2, convertQuantizeLinear};
  converters["com.microsoft.DequantizeLinear"] = {2, convertDequantizeLinear};
  converters["com.microsoft.QuantizeLinear"] = {2, convertQuantizeLinear};
}

} // namespace tenon::importer
