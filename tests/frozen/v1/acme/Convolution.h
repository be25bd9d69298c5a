// A fixed-function block for int8 convolutions, which makes eight output channels at a time.
#pragma once

#include "Instruction.h"

#include <algorithm>

namespace chip::convolution {

inline constexpr int64_t kOpcode = 2;
inline constexpr int64_t kLanes = 8;

/// The op's operands, and its result.
enum Buffer : uint8_t { Input, Weights, Bias, ZeroPoint, Multipliers, Shifts, Output };

/// Tensors are [images, rows, columns, channels].
struct Fields {
  int64_t images, inputRows, inputColumns, channels;
  int64_t rows, columns, filters;
  int64_t windowRows, windowColumns;
  int64_t rowStride, columnStride;
  /// 1 where there is a value for each filter, and 0 where there is one for all.
  int64_t biasStep, scaleStep;

  int64_t terms() const { return windowRows * windowColumns * channels; }
};

inline sdk::Verdict accepts(const sdk::Arguments &arguments) {
  const sdk::Attribute parameters = arguments.op(0).attribute("parameters");
  if (parameters.find("groups")->asInteger() != 1)
    return sdk::Verdict::refuse("the block has no groups");
  if (parameters.find("dilations")->asIntegers() != std::vector<int64_t>{1, 1})
    return sdk::Verdict::refuse("the block has only dense windows of two dimensions");
  return sdk::Verdict::accept();
}

/// From [terms, filters] to [filters / kLanes, terms, kLanes], with zeros in the spare lanes.
inline sdk::Bytes packWeights(sdk::Op op, sdk::ByteView elements) {
  const std::vector<int8_t> weights = sdk::fromBytes<int8_t>(elements);
  const int64_t filters = op.operand(Weights).type().shape().back();
  const int64_t terms = static_cast<int64_t>(weights.size()) / filters;
  std::vector<int8_t> packed((filters + kLanes - 1) / kLanes * terms * kLanes);
  for (int64_t term = 0; term < terms; ++term)
    for (int64_t filter = 0; filter < filters; ++filter)
      packed[(filter / kLanes * terms + term) * kLanes + filter % kLanes] =
          weights[term * filters + filter];
  return sdk::toBytes(packed);
}

/// The op still has the types of its operands as they were before packing.
inline Instruction encode(sdk::Op op) {
  const std::vector<int64_t> input = op.operand(Input).type().shape();
  const std::vector<int64_t> window = op.operand(Weights).type().shape();
  const std::vector<int64_t> output = op.result().type().shape();
  const std::vector<int64_t> strides = op.attribute("strides").asIntegers();
  const auto stepOf = [&](Buffer buffer) {
    return op.operand(buffer).type().elementCount() > 1 ? 1 : 0;
  };
  const Fields fields{input[0],   input[1],     input[2],           input[3],  output[1],
                      output[2],  output[3],    window[0],          window[1], strides[0],
                      strides[1], stepOf(Bias), stepOf(Multipliers)};
  return Instruction::make(kOpcode, fields).onBuffersOf(op);
}

/// sum * multiplier / 2^shift, with halves to even.
inline int64_t rescale(int32_t sum, int32_t multiplier, int32_t shift) {
  const int64_t unit = int64_t{1} << std::clamp(shift, 0, 62);
  const int64_t product = int64_t{sum} * multiplier;
  const int64_t remainder = product & (unit - 1);
  const int64_t floor = (product - remainder) / unit;
  return floor + (2 * remainder + (floor & 1) > unit ? 1 : 0);
}

/// One filter over the window whose first element is at `input`.
inline int8_t convolve(const Fields &fields, const Pointers &pointers, const int8_t *input,
                       int64_t filter) {
  const auto read = [&](Buffer buffer, int64_t step) {
    return static_cast<const int32_t *>(pointers[buffer])[filter * step];
  };
  const int8_t *weight = static_cast<const int8_t *>(pointers[Weights]) +
                         filter / kLanes * fields.terms() * kLanes + filter % kLanes;
  int32_t sum = read(Bias, fields.biasStep);
  for (int64_t row = 0; row < fields.windowRows;
       ++row, input += fields.inputColumns * fields.channels)
    for (int64_t term = 0; term < fields.windowColumns * fields.channels; ++term, weight += kLanes)
      sum += input[term] * *weight;
  const int64_t steps =
      rescale(sum, read(Multipliers, fields.scaleStep), read(Shifts, fields.scaleStep));
  return static_cast<int8_t>(
      std::clamp<int64_t>(steps + *static_cast<const int8_t *>(pointers[ZeroPoint]), -128, 127));
}

inline void run(const Fields &fields, const Pointers &pointers) {
  auto *output = static_cast<int8_t *>(pointers[Output]);
  for (int64_t image = 0; image < fields.images; ++image) {
    for (int64_t row = 0; row < fields.rows; ++row) {
      for (int64_t column = 0; column < fields.columns; ++column) {
        const int64_t pixel =
            (image * fields.inputRows + row * fields.rowStride) * fields.inputColumns +
            column * fields.columnStride;
        const int8_t *window =
            static_cast<const int8_t *>(pointers[Input]) + pixel * fields.channels;
        for (int64_t filter = 0; filter < fields.filters; ++filter)
          *output++ = convolve(fields, pointers, window, filter);
      }
    }
  }
}

} // namespace chip::convolution
