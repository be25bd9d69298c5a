#include "sim/Array.h"

#include "sim/HostVectors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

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
  if (row.toStep == Size && row.fromStep == 0) {
    std::array<std::byte, Size> element;
    std::memcpy(element.data(), from, Size);
    for (int64_t i = 0; i < row.extent; ++i)
      std::memcpy(to + i * Size, element.data(), Size);
    return;
  }
  for (int64_t i = 0; i < row.extent; ++i)
    std::memcpy(to + i * row.toStep, from + i * row.fromStep, Size);
}

template <int64_t Size, size_t Dim = 0>
void copyRows(std::byte *to, const std::byte *from, const CopyLoops &loops) {
  const CopyLoop &loop = loops[Dim];
  if constexpr (Dim == kRank - 1)
    copyRow<Size>(to, from, loop);
  else
    for (int64_t i = 0; i < loop.extent; ++i)
      copyRows<Size, Dim + 1>(to + i * loop.toStep, from + i * loop.fromStep, loops);
}

bool isDense(const Array &array) {
  Strides dense = denseStrides(array.extents);
  for (size_t dim = 0; dim < kRank; ++dim)
    if (array.extents[dim] != 1 && array.strides[dim] != dense[dim])
      return false;
  return true;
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

CLONED_FOR_WIDE_VECTORS void widenFp16(const _Float16 *from, float *to, size_t count) {
  for (size_t i = 0; i < count; ++i)
    to[i] = from[i];
}

CLONED_FOR_WIDE_VECTORS void roundToFp16(const float *from, _Float16 *to, size_t count) {
  for (size_t i = 0; i < count; ++i)
    to[i] = static_cast<_Float16>(from[i]);
}

template <typename Lane>
constexpr Type kLaneType = std::is_same_v<Lane, float> ? Type::Fp32
                           : sizeof(Lane) == 8         ? Type::Int64
                                                       : Type::Int32;

/// Calls `use` with a pointer to the elements of an array of integers.
void withIntegers(const Array &array, auto use) {
  switch (array.type) {
  case Type::Int64:
    return use(reinterpret_cast<int64_t *>(array.data));
  case Type::Int32:
    return use(reinterpret_cast<int32_t *>(array.data));
  case Type::Int16:
    return use(reinterpret_cast<int16_t *>(array.data));
  case Type::Int8:
    return use(reinterpret_cast<int8_t *>(array.data));
  default:
    return use(reinterpret_cast<uint8_t *>(array.data));
  }
}

constexpr auto kIsTrue = [](auto value) { return value != 0; };

void widen(const Array &dense, std::span<float> lanes) {
  if (dense.type == Type::Fp16)
    return widenFp16(reinterpret_cast<_Float16 *>(dense.data), lanes.data(), lanes.size());
  const auto *bits = reinterpret_cast<uint16_t *>(dense.data);
  std::transform(bits, bits + lanes.size(), lanes.begin(), fromBf16);
}

template <std::integral Lane>
void widen(const Array &dense, std::span<Lane> lanes) {
  withIntegers(dense, [&](const auto *elements) {
    if (dense.type == Type::Bool)
      std::transform(elements, elements + lanes.size(), lanes.begin(), kIsTrue);
    else
      std::copy_n(elements, lanes.size(), lanes.begin());
  });
}

void narrow(std::span<const float> lanes, const Array &dense) {
  if (dense.type == Type::Fp32)
    std::ranges::copy(lanes, reinterpret_cast<float *>(dense.data));
  else if (dense.type == Type::Fp16)
    roundToFp16(lanes.data(), reinterpret_cast<_Float16 *>(dense.data), lanes.size());
  else
    std::ranges::transform(lanes, reinterpret_cast<uint16_t *>(dense.data), toBf16);
}

template <std::integral Lane>
void narrow(std::span<const Lane> lanes, const Array &dense) {
  withIntegers(dense, [&](auto *elements) {
    if (dense.type == Type::Bool)
      std::ranges::transform(lanes, elements, kIsTrue);
    else
      std::ranges::copy(lanes, elements);
  });
}

} // namespace

Array Buffer::allocateLike(const Array &array) {
  return {array.type, array.extents, denseStrides(array.extents),
          allocate<std::byte>(array.size() * sizeOf(array.type)).data()};
}

void copy(const Array &to, const Array &from) {
  CopyLoops loops = loopsOf(to, from);
  switch (sizeOf(to.type)) {
  case 1:
    return copyRows<1>(to.data, from.data, loops);
  case 2:
    return copyRows<2>(to.data, from.data, loops);
  case 4:
    return copyRows<4>(to.data, from.data, loops);
  default:
    return copyRows<8>(to.data, from.data, loops);
  }
}

void fill(const Array &to, int64_t bits) {
  copy(to, {to.type, to.extents, Strides{}, reinterpret_cast<std::byte *>(&bits)});
}

template <typename Lane>
std::span<const Lane> load(const Array &source, Staging &staging) {
  Array dense = source;
  if (!isDense(source)) {
    dense = staging.packed.allocateLike(source);
    copy(dense, source);
  }
  if (source.type == kLaneType<Lane>)
    return {reinterpret_cast<const Lane *>(dense.data), dense.size()};
  std::span<Lane> lanes = staging.lanes.allocate<Lane>(dense.size());
  widen(dense, lanes);
  return lanes;
}

template <typename Lane>
void store(std::span<const Lane> lanes, const Array &result, Staging &staging) {
  if (isDense(result))
    return narrow(lanes, result);
  Array dense = staging.packed.allocateLike(result);
  narrow(lanes, dense);
  copy(result, dense);
}

template std::span<const float> load(const Array &, Staging &);
template std::span<const int32_t> load(const Array &, Staging &);
template std::span<const int64_t> load(const Array &, Staging &);
template void store(std::span<const float>, const Array &, Staging &);
template void store(std::span<const int32_t>, const Array &, Staging &);
template void store(std::span<const int64_t>, const Array &, Staging &);

} // namespace tenon::sim
