// The ops that take quantized operands: the standard ones, and those of ONNX Runtime's quantizer.
#include "core/import/Converters.h"
#include "core/import/ops/Activations.h"
#include "core/import/ops/Layers.h"
#include "core/import/ops/Quantization.h"
#include "core/import/ops/Softmax.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// The scale and the zero point that follow input `index`.
Quantizer quantizerOf(Node &node, Builder &b, size_t index) {
  Quantizer quantizer = Quantizer::read(node, index + 1);
  if (!isFloat(quantizer.scale))
    (void)b.refuse("the scale must be a float, but is {0}", describe(quantizer.scale.getType()));
  return quantizer.widened(b);
}

Value dequantizedInput(Node &node, Builder &b, size_t index) {
  return dequantize(b, node.input(index), quantizerOf(node, b, index));
}

/// Quantizes by the inputs from `scale` on. Without a zero point, the type is the first input's.
Value quantizedResult(Node &node, Builder &b, Value result, size_t scale) {
  return quantize(b, result, Quantizer::read(node, scale).widened(b), elementTypeOf(node.input(0)));
}

/// Only subtracts the zero point in input `index`, and gives int32.
Quantizer unscaled(Node &node, Builder &b, size_t index) {
  return {b.scalar(b.ops().getI32Type(), 1), node.input(index)};
}

/// A list of parameters of a product's left operand is for its rows.
Value dequantizeRows(Builder &b, Value lhs, Quantizer quantizer) {
  return dequantize(b, lhs, quantizer.along(b, lhs, rankOf(lhs) - 2));
}

Value dequantizeFilter(Builder &b, Value filter, Quantizer quantizer) {
  return dequantize(b, filter, quantizer.along(b, filter, 0));
}

/// An integer bias counts in the units of the sums that it is added to.
Value dequantizeBias(Builder &b, Value bias, Quantizer lhs, Quantizer rhs) {
  Value scale = b.map(Mul, {lhs.scale, rhs.scale});
  Shape shape = b.commonShape(shapeOf(bias), shapeOf(scale));
  return dequantize(b, b.broadcastTo(bias, shape), {scale, nullptr});
}

Outputs convertMatMulInteger(Node &node, Builder &b) {
  Value lhs = dequantizeRows(b, node.input(0), unscaled(node, b, 2));
  return matMul(b, lhs, dequantize(b, node.input(1), unscaled(node, b, 3)));
}

Outputs convertConvInteger(Node &node, Builder &b) {
  Value x = dequantize(b, node.input(0), unscaled(node, b, 2).along(b, node.input(0), 1));
  return convolve(node, b, x, dequantizeFilter(b, node.input(1), unscaled(node, b, 3)), nullptr);
}

Outputs convertQLinearMatMul(Node &node, Builder &b) {
  Value lhs = dequantizeRows(b, node.input(0), quantizerOf(node, b, 0));
  Value result = matMul(b, lhs, dequantizedInput(node, b, 3));
  Quantizer quantizer = Quantizer::read(node, 6).widened(b).along(b, result, rankOf(result) - 2);
  return quantize(b, result, quantizer, elementTypeOf(node.input(0)));
}

Outputs convertQLinearConv(Node &node, Builder &b) {
  Quantizer ofInput = quantizerOf(node, b, 0);
  Quantizer ofFilter = quantizerOf(node, b, 3);
  for (size_t index : {1, 2, 6, 7})
    if (shapeOf(node.input(index)).elementCount() != 1)
      return b.refuse("input {0} must be one number, but is {1}", index,
                      describe(node.input(index).getType()));
  Value x = dequantize(b, node.input(0), ofInput);
  Value filter = dequantizeFilter(b, node.input(3), ofFilter);
  Value bias = node.input(8) ? dequantizeBias(b, node.input(8), ofInput, ofFilter) : nullptr;
  return quantizedResult(node, b, convolve(node, b, x, filter, bias), 6);
}

Outputs convertQGemm(Node &node, Builder &b) {
  Quantizer ofLhs = quantizerOf(node, b, 0);
  Quantizer ofRhs = quantizerOf(node, b, 3);
  // Unlike Gemm's, this factor applies to the bias too.
  if (double alpha = node.real("alpha").value_or(1); alpha != 1)
    ofLhs.scale = b.map(Mul, {ofLhs.scale, alpha});
  Value lhs = dequantize(b, node.input(0), ofLhs);
  Value rhs =
      dequantize(b, node.input(3), ofRhs.along(b, node.input(3), node.flag("transB") ? 0 : 1));
  Value result = transposedProduct(node, b, lhs, rhs);
  if (Value bias = node.input(6))
    result = addBias(b, result, dequantizeBias(b, bias, ofLhs, ofRhs));
  return node.input(7) ? quantizedResult(node, b, result, 7) : result;
}

Outputs convertMatMulIntegerToFloat(Node &node, Builder &b) {
  Value lhs = dequantizeRows(b, node.input(0), {node.input(2), node.input(4)});
  Value rhs = dequantize(b, node.input(1), {node.input(3), node.input(5)});
  return addBias(b, matMul(b, lhs, rhs), node.input(6));
}

Outputs convertDynamicQuantizeMatMul(Node &node, Builder &b) {
  Quantizer fitted = fitQuantizer(b, node.input(0));
  Value lhs = dequantize(b, quantize(b, node.input(0), fitted, elementTypeOf(fitted.zero)), fitted);
  return addBias(b, matMul(b, lhs, dequantizedInput(node, b, 1)), node.input(4));
}

template <tn::MapKind Kind>
Outputs convertQLinearBinary(Node &node, Builder &b) {
  if (failed(node.require({3, 4, 6})))
    return failure();
  Value result = b.map(Kind, {dequantizedInput(node, b, 0), dequantizedInput(node, b, 3)});
  return quantizedResult(node, b, result, 6);
}

Outputs convertQLinearGlobalAveragePool(Node &node, Builder &b) {
  if (failed(node.checkHasChannels()))
    return failure();
  Value x = dequantizedInput(node, b, 0);
  Sizes axes = node.flag("channels_last") ? axisRange(1, rankOf(x) - 1) : axisRange(2, rankOf(x));
  Shape shape = shapeOf(x);
  for (int64_t axis : axes)
    shape[axis] = 1;
  return quantizedResult(node, b, b.reshape(b.mean(x, axes), shape), 3);
}

/// An op of one quantized operand, which `build` computes in floats.
Converter onNumbers(Value (*build)(Node &, Builder &, Value)) {
  return {2, [=](Node &node, Builder &b) -> Outputs {
            if (failed(node.require({3})))
              return failure();
            return quantizedResult(node, b, build(node, b, dequantizedInput(node, b, 0)), 3);
          }};
}

Value sigmoid(Node & /*node*/, Builder &b, Value x) {
  return logistic(b, x);
}

Value channelsFirstAveragePool(Node &node, Builder &b, Value x) {
  if (node.flag("channels_last"))
    (void)b.refuse("attribute 'channels_last' must be 0");
  return averagePool(node, b, x);
}

/// Softmax of the version that the attribute `opset` names.
Value softmaxOfOpset(Node &node, Builder &b, Value x) {
  bool coversTrailingAxes = node.integer("opset").value_or(13) < 13;
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(-1), rankOf(x));
  if (failed(axis))
    return x;
  return softmax(b, x, axisRange(*axis, coversTrailingAxes ? rankOf(x) : *axis + 1));
}

/// The result's scale and zero point come first, and then each part with its own.
Outputs convertQLinearConcat(Node &node, Builder &b) {
  SmallVector<Value> parts;
  for (size_t index = 2; index < node.inputCount(); index += 3) {
    if (failed(node.require({index, index + 1})))
      return failure();
    parts.push_back(dequantizedInput(node, b, index));
  }
  std::optional<int64_t> given = node.integer("axis");
  if (!given)
    return b.refuse("the required attribute 'axis' is missing");
  FailureOr<int64_t> axis = node.axis(*given, rankOf(parts.front()));
  if (failed(axis))
    return failure();
  return quantize(b, b.concat(parts, *axis), Quantizer::read(node, 0).widened(b),
                  elementTypeOf(node.input(2)));
}

/// Splits each byte into fields of `bits`, the lowest first, which lengthen the last axis.
Value unpack(Builder &b, Value bytes, int64_t bits, Type type) {
  Sizes masks;
  SmallVector<double> units;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    masks.push_back(((1 << bits) - 1) << shift);
    units.push_back(1.0 / (1 << shift));
  }
  Shape split = shapeOf(bytes);
  split.push_back(std::ssize(masks));
  Value fields = b.map(And, {b.spread(bytes, split, axisRange(0, rankOf(bytes))),
                             b.cast(b.integers(masks), elementTypeOf(bytes))});
  Shape joined = shapeOf(bytes);
  joined.back() = joined.back() * std::ssize(masks);
  return b.reshape(b.map(Mul, {b.cast(fields, type), b.reals(type, units)}), joined);
}

/// The zero points of MatMulNBits, as floats of the scales' type and shape.
Value blockZeroPoints(Builder &b, Value given, Value scales, int64_t bits) {
  Type type = elementTypeOf(scales);
  Shape shape = shapeOf(scales);
  if (!given)
    return b.broadcastTo(b.scalar(type, 1 << (bits - 1)), shape);
  if (isFloat(given))
    return b.reshape(b.cast(given, type), shape);
  Value rows = b.reshape(given, {shape[0], (shape[1] * bits).ceilDiv(8)});
  return b.slice(unpack(b, rows, bits, type), 1, 0, shape[1]);
}

Outputs convertMatMulNBits(Node &node, Builder &b) {
  Value x = node.input(0);
  int64_t depth = node.integer("K").value_or(0);
  int64_t columns = node.integer("N").value_or(0);
  int64_t bits = node.integer("bits").value_or(4);
  int64_t blockSize = node.integer("block_size").value_or(0);
  // This only allows less precision than the input's.
  node.ignore("accuracy_level");
  if (!llvm::is_contained({2, 4, 8}, bits) || blockSize < 16 || !llvm::isPowerOf2_64(blockSize))
    return b.refuse("attributes 'bits' and 'block_size' are {0} and {1}, but must be 2, 4 or 8, "
                    "and a power of 2 from 16",
                    bits, blockSize);
  if (!isFloat(x) || rankOf(x) == 0 || shapeOf(x).back() != depth ||
      !elementTypeOf(node.input(1)).isUnsignedInteger(8))
    return b.refuse("the operands must be rows of {0} floats and uint8, but are {1} and {2}", depth,
                    describe(x.getType()), describe(node.input(1).getType()));
  int64_t blocks = llvm::divideCeilSigned(depth, blockSize);
  Value packed = b.reshape(node.input(1), {columns, blocks, blockSize / 8 * bits});
  Value scales = b.reshape(node.input(2), {columns, blocks});
  if (b.hasFailed())
    return failure();

  // Folding does not look inside a composite, so the weights stay packed.
  auto decompose = [&](ValueRange inputs) {
    Value steps = unpack(b, inputs[1], bits, elementTypeOf(x));
    auto perBlock = [&](Value parameter) { return b.spread(parameter, shapeOf(steps), {0, 1}); };
    Value weights = b.map(Mul, {b.map(Sub, {steps, perBlock(inputs[3])}), perBlock(inputs[2])});
    weights = b.slice(b.reshape(weights, {columns, blocks * blockSize}), 1, 0, depth);
    return matMul(b, inputs[0], b.transpose(weights, {1, 0}));
  };
  Value result = b.composite("packed_matmul",
                             {x, packed, scales, blockZeroPoints(b, node.input(3), scales, bits)},
                             NamedAttribute("bits", b.ops().getI64IntegerAttr(bits)), decompose);
  return addBias(b, result, node.input(5));
}

} // namespace

void addQuantizedLayers(Converters &converters) {
  converters["ConvInteger"] = {2, convertConvInteger};
  converters["MatMulInteger"] = {2, convertMatMulInteger};
  converters["QLinearConv"] = {8, convertQLinearConv};
  converters["QLinearMatMul"] = {8, convertQLinearMatMul};
  converters["com.microsoft.DynamicQuantizeMatMul"] = {3, convertDynamicQuantizeMatMul};
  converters["com.microsoft.MatMulIntegerToFloat"] = {4, convertMatMulIntegerToFloat};
  converters["com.microsoft.MatMulNBits"] = {3, convertMatMulNBits};
  converters["com.microsoft.QGemm"] = {6, convertQGemm};
  converters["com.microsoft.QLinearAdd"] = {2, convertQLinearBinary<Add>};
  converters["com.microsoft.QLinearAveragePool"] = onNumbers(channelsFirstAveragePool);
  converters["com.microsoft.QLinearConcat"] = {4, convertQLinearConcat};
  converters["com.microsoft.QLinearGlobalAveragePool"] = {5, convertQLinearGlobalAveragePool};
  converters["com.microsoft.QLinearLeakyRelu"] = onNumbers(chosenLeakyRelu);
  converters["com.microsoft.QLinearMul"] = {2, convertQLinearBinary<Mul>};
  converters["com.microsoft.QLinearSigmoid"] = onNumbers(sigmoid);
  converters["com.microsoft.QLinearSoftmax"] = onNumbers(softmaxOfOpset);
}

} // namespace tenon::importer
