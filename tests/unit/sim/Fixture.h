#pragma once

#include <tenon/sim/Error.h>
#include <tenon/sim/Simulator.h>

#include <gmock/gmock.h>

#include <vector>

namespace tenon::sim::test {

// The datacenter preset's memories and DMA engines.
inline constexpr MemoryId kL1 = 0, kLhs = 1, kRhs = 2, kAccumulator = 3, kVectorBuffer = 4;
inline constexpr EngineId kIn = 2, kLocal = 3, kOut = 4;

using Code = std::vector<Instruction>;

inline Chip datacenter() {
  return parseChip(presets().front().toml, "datacenter");
}

inline Address at(MemoryId memory, int64_t offset = 0) {
  return {.memory = memory, .offset = offset};
}

inline Address inBinding(uint16_t binding, int64_t offset = 0, Register index = kZero) {
  return {kDram, binding, index, offset};
}

inline Extents row(size_t count) {
  return {1, 1, 1, static_cast<int32_t>(count)};
}
inline View contiguous(Address address) {
  return {address, {0, 0, 0, 1}};
}

inline Dma copy(EngineId engine, Address from, Address to, size_t bytes) {
  return {engine, Type::Int8, row(bytes), contiguous(to), contiguous(from)};
}

inline Fill fill(size_t bytes, uint32_t value = 0) {
  return {Type::Int8, value, row(bytes), contiguous(at(kVectorBuffer))};
}

/// Makes engine `to` wait for all that `code` gives to engine `from`.
inline void synchronize(Code &code, EngineId from, EngineId to) {
  code.insert(code.end(), {Signal{{from, to, 0}}, Wait{{from, to, 0}}});
}

template <typename T>
Binding bytesOf(std::vector<T> &values) {
  return {std::as_writable_bytes(std::span(values))};
}

inline Counters run(const Code &code, const std::vector<Binding> &bindings = {}, uint32_t cores = 1,
                    const Chip &chip = datacenter()) {
  return simulate(Program(encode(code, cores), chip), bindings);
}

inline auto failsWith(const std::string &text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

} // namespace tenon::sim::test
