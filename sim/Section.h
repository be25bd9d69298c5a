#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::sim {

using Keys = std::vector<std::string_view>;

/// A TOML table with a fixed set of keys. Each reader throws an `Error` that names the file, the
/// line and the key, and says what would do.
class Section {
public:
  /// The top of a document. An empty `origin` leaves the file and the line out of messages.
  static Section parse(std::string_view toml, std::string_view origin, const Keys &keys);

  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;

  bool has(std::string_view key) const;

  int64_t integer(std::string_view key, int64_t min, int64_t max) const;
  double number(std::string_view key, double min, double max) const;
  bool flag(std::string_view key) const;
  std::string name(std::string_view key) const;
  /// The index of the key's string.
  size_t choice(std::string_view key, std::span<const std::string_view> choices) const;

  Section section(std::string_view key, const Keys &keys) const;
  /// An array of tables. Those that have a name are called by it, as in "scratchpad.l1.bytes".
  std::vector<Section> sections(std::string_view key, const Keys &keys, size_t most) const;

private:
  struct Table;

  Section(Table table, const Keys &keys);

  template <typename T>
  T expect(std::string_view key, std::optional<T> value, std::string_view wanted) const;

  std::shared_ptr<const Table> table_;
};

} // namespace tenon::sim
