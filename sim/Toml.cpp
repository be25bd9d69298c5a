// Reading and editing descriptions as TOML. The only file that includes toml++, which is slow to
// compile.

#include "sim/Fail.h"
#include "sim/Section.h"

#include <tenon/sim/Chip.h>

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <sstream>

namespace tenon::sim {
namespace {

toml::table parseToml(std::string_view text, std::string_view origin) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error &error) {
    fail("{}:{}: not valid TOML: {}", origin, error.source().begin.line, error.description());
  }
}

std::optional<std::string> asName(toml::node_view<const toml::node> node) {
  std::string text = node.value_or(std::string());
  auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
  if (text.empty() || !std::ranges::all_of(text, allowed))
    return std::nullopt;
  return text;
}

using SettingVisitor =
    std::function<void(const std::string &path, toml::table &parent, std::string_view key)>;

/// Visits each value but for names, and for arrays of tables that have none.
void forEachSetting(toml::table &table, const std::string &prefix, const SettingVisitor &visit) {
  for (auto &&[key, node] : table) {
    std::string path = prefix + std::string(key.str());
    if (toml::table *child = node.as_table()) {
      forEachSetting(*child, path + ".", visit);
    } else if (toml::array *array = node.as_array()) {
      for (toml::node &element : *array)
        if (std::optional<std::string> name = asName(std::as_const(*element.as_table())["name"]))
          forEachSetting(*element.as_table(), fmt::format("{}.{}.", path, *name), visit);
    } else if (key.str() != "name") {
      visit(path, table, key.str());
    }
  }
}

} // namespace

struct Section::Table {
  std::shared_ptr<const toml::table> document;
  std::string origin;
  const toml::table &values;
  std::string prefix;

  Table child(const toml::table &table, std::string_view path) const {
    return {document, origin, table, fmt::format("{}{}.", prefix, path)};
  }
};

Section Section::parse(std::string_view toml, std::string_view origin, const Keys &keys) {
  auto document = std::make_shared<const toml::table>(parseToml(toml, origin));
  return {{document, std::string(origin), *document, ""}, keys};
}

Section::Section(Table table, const Keys &keys)
    : table_(std::make_shared<const Table>(std::move(table))) {
  for (const auto &[key, value] : table_->values)
    if (std::ranges::find(keys, key.str()) == keys.end())
      reject(key.str(), fmt::format("is unknown; the keys here are {}", fmt::join(keys, ", ")));
}

void Section::reject(std::string_view key, std::string_view problem) const {
  const toml::node &node = has(key) ? *table_->values.get(key) : table_->values;
  std::string place = table_->origin.empty()
                          ? ""
                          : fmt::format("{}:{}: ", table_->origin, node.source().begin.line);
  fail("{}key '{}{}' {}", place, table_->prefix, key, problem);
}

bool Section::has(std::string_view key) const {
  return table_->values.contains(key);
}

template <typename T>
T Section::expect(std::string_view key, std::optional<T> value, std::string_view wanted) const {
  if (value)
    return *std::move(value);
  if (!has(key))
    reject(key, fmt::format("is missing; it must be {}", wanted));
  std::ostringstream found;
  if (auto node = table_->values[key]; node.is_value())
    found << ", not " << node;
  reject(key, fmt::format("must be {}{}", wanted, found.view()));
}

int64_t Section::integer(std::string_view key, int64_t min, int64_t max) const {
  std::optional<int64_t> value = table_->values[key].value_exact<int64_t>();
  return expect(key, value >= min && value <= max ? value : std::nullopt,
                fmt::format("an integer from {} to {}", min, max));
}

double Section::number(std::string_view key, double min, double max) const {
  auto node = table_->values[key];
  std::optional<double> value = node.is_number() ? node.value<double>() : std::nullopt;
  return expect(key, value >= min && value <= max ? value : std::nullopt,
                fmt::format("a number from {} to {}", min, max));
}

bool Section::flag(std::string_view key) const {
  return expect(key, table_->values[key].value_exact<bool>(), "true or false");
}

std::string Section::name(std::string_view key) const {
  return expect(key, asName(table_->values[key]), "a string of ASCII letters, digits, '_' and '-'");
}

size_t Section::choice(std::string_view key, std::span<const std::string_view> choices) const {
  size_t index =
      std::ranges::find(choices, table_->values[key].value_or(std::string())) - choices.begin();
  return expect(key, index < choices.size() ? std::optional(index) : std::nullopt,
                fmt::format("one of \"{}\"", fmt::join(choices, "\", \"")));
}

Section Section::section(std::string_view key, const Keys &keys) const {
  const toml::table *table = table_->values[key].as_table();
  table = expect(key, table ? std::optional(table) : std::nullopt,
                 fmt::format("a table with the keys {}", fmt::join(keys, ", ")));
  return {table_->child(*table, key), keys};
}

std::vector<Section> Section::sections(std::string_view key, const Keys &keys, size_t most) const {
  const toml::array *array = table_->values[key].as_array();
  bool fits = array && array->is_array_of_tables() && array->size() <= most;
  array = expect(
      key, fits ? std::optional(array) : std::nullopt,
      fmt::format("an array of 1 to {} tables with the keys {}", most, fmt::join(keys, ", ")));
  std::vector<Section> sections;
  for (const toml::node &element : *array) {
    const toml::table &table = *element.as_table();
    std::optional<std::string> name = asName(table["name"]);
    std::string path = name ? fmt::format("{}.{}", key, *name) : std::string(key);
    sections.push_back({table_->child(table, path), keys});
  }
  return sections;
}

std::vector<Setting> listSettings(std::string_view toml) {
  toml::table document = parseToml(toml, "");
  std::vector<Setting> settings;
  forEachSetting(document, "", [&](const std::string &path, toml::table &parent, auto key) {
    const toml::node &node = *parent.get(key);
    // A cost or a rate is a real number, even where this description has a whole one.
    bool isReal = path.starts_with("energy.") || path.starts_with("area.") ||
                  path.starts_with("matrix.rate.");
    if (isReal)
      settings.push_back({path, *node.value<double>()});
    else if (node.is_integer())
      settings.push_back({path, *node.value<int64_t>()});
    else if (node.is_boolean())
      settings.push_back({path, *node.value<bool>()});
    else
      settings.push_back({path, *node.value<std::string>()});
  });
  return settings;
}

std::string applySettings(std::string_view toml, std::span<const Setting> settings) {
  toml::table document = parseToml(toml, "");
  forEachSetting(document, "", [&](const std::string &path, toml::table &parent, auto key) {
    if (auto setting = std::ranges::find(settings, path, &Setting::key); setting != settings.end())
      std::visit([&](const auto &value) { parent.insert_or_assign(key, value); }, setting->value);
  });
  std::ostringstream text;
  text << document;
  parseChip(text.view(), "");
  return std::move(text).str();
}

} // namespace tenon::sim
