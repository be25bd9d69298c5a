#include "sim/Array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tenon::sim {
namespace {

/// One loop of a copy. Its steps are in bytes.
struct CopyLoop {
  int64_t extent = 1;
  int64_t toStep = 0;
  int64_t fromStep = 0;
};

using CopyLoops = std::array<CopyLoop, kRank>;

/// Joins the dimensions that are contiguous on both sides, so that rows are as long as can be.
CopyLoops loopsOf(const Array &to, const Array &from) {
  CopyLoops loops;
  size_t outermost = kRank;
  for (size_t dim = kRank; dim-- > 0;) {
    CopyLoop loop{to.extents[dim], to.strides[dim] * sizeOf(to.type),
                  from.strides[dim] * sizeOf(to.type)};
    if (loop.extent == 1)
      continue;
    auto continues = [&](const CopyLoop &inner) {
      return loop.toStep == inner.toStep * inner.extent &&
             loop.fromStep == inner.fromStep * inner.extent;
    };
    if (outermost < kRank && continues(loops[outermost]))
      loops[outermost].extent *= loop.extent;
    else
      loops[--outermost] = loop;
  }
  return loops;
}

template <int64_t Size>
void copyRow(std::byte *to, const std::byte *from, CopyLoop row) {
  if (row.toStep == Size && row.fromStep == Size) {
    std::memcpy(to, from, static_cast<size_t>(row.extent * Size));
    return;
  }
  for (int64_t i = 0; i < row.extent; ++i)
    std::memcpy(to + i * row.toStep, from + i * row.fromStep, Size);
}

template <int64_t Size>
void copyRows(std::byte *to, const std::byte *from, const CopyLoops &loops) {
  const auto [outer, middle, inner, row] = loops;
  for (int64_t i = 0; i < outer.extent; ++i)
    for (int64_t j = 0; j < middle.extent; ++j)
      for (int64_t k = 0; k < inner.extent; ++k)
        copyRow<Size>(to + i * outer.toStep + j * middle.toStep + k * inner.toStep,
                      from + i * outer.fromStep + j * middle.fromStep + k * inner.fromStep, row);
}

void copy(const Array &to, const Array &from) {
  CopyLoops loops = loopsOf(to, from);
  if (sizeOf(to.type) == 4)
    copyRows<4>(to.data, from.data, loops);
  else if (sizeOf(to.type) == 2)
    copyRows<2>(to.data, from.data, loops);
  else
    copyRows<1>(to.data, from.data, loops);
}

Array denseLike(const Array &array, Buffer &buffer) {
  return {array.type, array.extents, denseStrides(array.extents), buffer.data()};
}

/// Converts packed `From`s in place, from the end if they grow, so none is overwritten unread.
template <typename From>
void convert(Buffer &buffer, size_t count, auto function) {
  using To = decltype(function(From{}));
  std::byte *data = buffer.data();
  for (size_t step = 0; step < count; ++step) {
    size_t index = sizeof(To) > sizeof(From) ? count - 1 - step : step;
    From from;
    std::memcpy(&from, data + index * sizeof(From), sizeof(From));
    To to = function(from);
    std::memcpy(data + index * sizeof(To), &to, sizeof(To));
  }
}

float fromBf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

uint16_t toBf16(float value) {
  constexpr uint16_t kQuietNan = 0x7FC0;
  if (std::isnan(value))
    return kQuietNan;
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t lastKeptBit = (bits >> 16) & 1;
  return static_cast<uint16_t>((bits + 0x7FFF + lastKeptBit) >> 16);
}

void widen(Buffer &buffer, size_t count, Type type) {
  if (type == Type::Fp16)
    convert<_Float16>(buffer, count, [](_Float16 x) { return static_cast<float>(x); });
  else if (type == Type::Bf16)
    convert<uint16_t>(buffer, count, fromBf16);
  else if (type == Type::Int8)
    convert<int8_t>(buffer, count, [](int8_t x) { return int32_t{x}; });
  else if (type == Type::Bool)
    convert<uint8_t>(buffer, count, [](uint8_t x) { return int32_t{x != 0}; });
}

} // namespace

void gather(const Array &source, Buffer &buffer) {
  buffer.allocate<std::byte>(source.size() * sizeOf(source.type));
  copy(denseLike(source, buffer), source);
}

void scatter(Buffer &buffer, const Array &destination) {
  copy(destination, denseLike(destination, buffer));
}

template <typename Lane>
std::span<Lane> load(const Array &source, Buffer &buffer) {
  std::span<Lane> lanes = buffer.allocate<Lane>(source.size());
  copy(denseLike(source, buffer), source);
  widen(buffer, lanes.size(), source.type);
  return lanes;
}

template std::span<float> load(const Array &, Buffer &);
template std::span<int32_t> load(const Array &, Buffer &);

void narrow(Buffer &buffer, size_t count, Type type) {
  if (type == Type::Fp16)
    convert<float>(buffer, count, [](float x) { return static_cast<_Float16>(x); });
  else if (type == Type::Bf16)
    convert<float>(buffer, count, toBf16);
  else if (type == Type::Int8)
    convert<int32_t>(buffer, count, [](int32_t x) { return static_cast<int8_t>(x); });
  else if (type == Type::Bool)
    convert<int32_t>(buffer, count, [](int32_t x) { return static_cast<uint8_t>(x != 0); });
}

} // namespace tenon::sim
