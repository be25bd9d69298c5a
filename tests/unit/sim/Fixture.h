#pragma once

#include <tenon/sim/Assembly.h>
#include <tenon/sim/Error.h>
#include <tenon/sim/Simulator.h>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <vector>

namespace tenon::sim::test {

inline Chip preset(const std::string &name, std::initializer_list<Setting> settings = {}) {
  return parseChip(applySettings(readDescription(name), {settings.begin(), settings.end()}), name);
}

inline const Chip &datacenter() {
  static const Chip chip = preset("datacenter");
  return chip;
}

template <typename T>
Binding input(std::vector<T> &values) {
  return {std::as_writable_bytes(std::span(values)), false};
}

template <typename T>
Binding output(std::vector<T> &values) {
  return {std::as_writable_bytes(std::span(values)), true};
}

inline Report run(const std::string &assembly, const std::vector<Binding> &bindings = {},
                  const Chip &chip = datacenter(), const Options &options = {}) {
  return simulate(assemble(assembly, "test.s", chip), bindings, options);
}

/// For programs that are timed on memory that nothing has written.
inline constexpr Options kTimeAlone = {.computesValues = false, .checks = false};

/// A line that copies contiguous bytes.
inline std::string copy(std::string_view engine, std::string_view from, std::string_view to,
                        size_t bytes) {
  return fmt::format("copy {}, [{}], int8 {}[1], int8 {}[1]\n", engine, bytes, to, from);
}

/// A line that fills the start of datacenter's vector buffer.
inline std::string fill(size_t bytes, int value = 0) {
  return fmt::format("fill [{}], int8 vector_buffer(0)[1], {}\n", bytes, value);
}

/// Lines that make engine `to` wait for all that engine `from` was given before.
inline std::string order(std::string_view from, std::string_view to) {
  return fmt::format("signal {0}, {1}, 0\nwait {0}, {1}, 0\n", from, to);
}

inline auto failsWith(const std::string &text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

} // namespace tenon::sim::test
