#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tenon::sim {

/// An element type. A bool is one byte: zero is false, and true is written as 1.
enum class Type : uint8_t { Fp32, Fp16, Bf16, Int32, Int8, Bool };

/// The types as descriptions and messages spell them, in the order of `Type`.
inline constexpr std::array<std::string_view, 6> kTypeNames = {"fp32",  "fp16", "bf16",
                                                               "int32", "int8", "bool"};

constexpr std::string_view nameOf(Type type) {
  return kTypeNames[static_cast<size_t>(type)];
}

constexpr bool isFloat(Type type) {
  return type == Type::Fp32 || type == Type::Fp16 || type == Type::Bf16;
}

constexpr int64_t sizeOf(Type type) {
  if (type == Type::Fp32 || type == Type::Int32)
    return 4;
  return isFloat(type) ? 2 : 1;
}

/// The 32-bit type in which the engines compute on `type`, and in which products accumulate.
constexpr Type widened(Type type) {
  return isFloat(type) ? Type::Fp32 : Type::Int32;
}

} // namespace tenon::sim
