#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tenon::sim {

/// An element type. A bool is one byte: zero is false, and true is written as 1.
enum class Type : uint8_t { Fp32, Fp16, Bf16, Int64, Int32, Int16, Int8, Uint8, Bool };

/// The types as descriptions, assembly and messages spell them, in the order of `Type`.
inline constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"fp32", "fp16", "bf16", "int64", "int32", "int16", "int8", "uint8", "bool"});

constexpr std::string_view nameOf(Type type) {
  return kTypeNames[static_cast<size_t>(type)];
}

constexpr bool isFloat(Type type) {
  return type == Type::Fp32 || type == Type::Fp16 || type == Type::Bf16;
}

constexpr int64_t sizeOf(Type type) {
  constexpr std::array<int64_t, kTypeNames.size()> kSizes = {4, 2, 2, 8, 4, 2, 1, 1, 1};
  return kSizes[static_cast<size_t>(type)];
}

/// The type in which the matrix engine sums products of `type`.
constexpr Type accumulatorOf(Type type) {
  return isFloat(type) ? Type::Fp32 : Type::Int32;
}

} // namespace tenon::sim
