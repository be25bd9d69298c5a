#include "hal/Device.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/sweep/Table.h"

#include <fmt/ranges.h>

#include <array>

namespace tenon::cli::sweep {
namespace {

using Fields = std::vector<std::string>;

constexpr std::array kCounters = {"cycles",          "energy_pj", "area_um2",
                                  "roofline_cycles", "macs",      "dram_bytes"};

/// A field that stays text. A spreadsheet would run one that starts like a formula, quoted or not,
/// unless an apostrophe comes first.
std::string textField(std::string_view text) {
  constexpr std::string_view kFormulaStarts = "=+-@\t\r\n";
  std::string field = text.find_first_of(kFormulaStarts) == 0 ? "\"'" : "\"";
  for (const char character : text)
    field.append(character == '"' ? 2 : 1, character);
  return field + '"';
}

std::string valueField(const sdk::OptionValue &value) {
  const auto *text = std::get_if<std::string>(&value);
  return text ? textField(*text) : hal::toText(value);
}

Fields headerOf(const Table &table) {
  Fields fields{"model"};
  for (const Axis &axis : table.axes)
    fields.push_back(textField(axis.name));
  fields.emplace_back("status");
  fields.insert(fields.end(), kCounters.begin(), kCounters.end());
  fields.insert(fields.end(), {"limited_by", "fallback_ops", "reason"});
  return fields;
}

Fields fieldsOf(const Series &series, const Row &row) {
  Fields fields{textField(series.model)};
  for (const Choice &choice : row.point)
    fields.push_back(valueField(choice.value));
  fields.emplace_back(nameOf(row.standing));
  if (!row.result) {
    fields.resize(fields.size() + kCounters.size());
    fields.insert(fields.end(), {"", "", textField(row.result.error().message)});
    return fields;
  }
  const auto &[counters, fallbacks, uncounted] = *row.result;
  for (const char *counter : kCounters)
    fields.push_back(counters.contains(counter) ? std::to_string(counters.at(counter)) : "");
  fields.push_back(textField(hal::limitingResource(counters).value_or("")));
  fields.push_back(std::to_string(fallbacks.size()));
  fields.push_back(textField(fmt::to_string(fmt::join(describeFallbacks(fallbacks), "; "))));
  return fields;
}

} // namespace

std::string formatCsv(const Table &table) {
  std::string text = fmt::format("{}\n", fmt::join(headerOf(table), ","));
  for (const Series &series : table.series)
    for (const Row &row : series.rows)
      text += fmt::format("{}\n", fmt::join(fieldsOf(series, row), ","));
  return text;
}

} // namespace tenon::cli::sweep
