#include "hal/Options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace tenon::hal {
namespace {

/// Reads the number that starts `text`, and leaves the rest in it.
template <typename Number>
std::optional<Number> takeNumber(std::string_view &text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc())
    return std::nullopt;
  text = {end, text.end()};
  return number;
}

Result<sdk::OptionValue> parseInteger(std::string_view text) {
  constexpr std::array<std::string_view, 4> kUnits = {"", "KiB", "MiB", "GiB"};
  const std::optional<int64_t> count = takeNumber<int64_t>(text);
  const auto *unit = std::ranges::find(kUnits, text);
  int64_t value = 0;
  if (!count || unit == kUnits.end() ||
      __builtin_mul_overflow(*count, int64_t{1} << (10 * (unit - kUnits.begin())), &value))
    return fail("an integer, such as 512 or 64KiB");
  return value;
}

Result<sdk::OptionValue> parseFloat(std::string_view text) {
  const std::optional<double> value = takeNumber<double>(text);
  if (!value || !text.empty() || !std::isfinite(*value))
    return fail("a number");
  return *value;
}

/// An error says what the option takes.
Result<sdk::OptionValue> parseValue(const sdk::Option &option, const std::string &text) {
  switch (option.value.index()) {
  case TENON_OPTION_BOOL:
    if (text != "true" && text != "false")
      return fail("true or false");
    return text == "true";
  case TENON_OPTION_INTEGER:
    return parseInteger(text);
  case TENON_OPTION_FLOAT:
    return parseFloat(text);
  default:
    if (!option.choices.empty() && std::ranges::count(option.choices, text) == 0)
      return fail("one of {}", fmt::join(option.choices, ", "));
    return text;
  }
}

Result<sdk::Machine> configure(const Target &target, std::span<const Setting> settings) {
  TENON_TRY_ASSIGN(const std::vector<sdk::Option> offered, target.options());
  std::vector<sdk::Option> options;
  for (const Setting &setting : settings) {
    if (std::ranges::count(settings, setting.key, &Setting::key) > 1)
      return fail("the option '{}' is set twice", setting.key);
    TENON_TRY_ASSIGN(options.emplace_back(), parseSetting(setting, offered));
  }
  return target.plugin->applyOptions(target.machine, options);
}

} // namespace

Result<sdk::Option> parseSetting(const Setting &setting, std::span<const sdk::Option> offered) {
  const auto option = std::ranges::find(offered, setting.key, &sdk::Option::key);
  if (option == offered.end()) {
    std::vector<std::string_view> keys;
    for (const sdk::Option &other : offered)
      keys.push_back(other.key);
    if (keys.empty())
      return fail("there is no option '{}', nor any other", setting.key);
    return fail("there is no option '{}'; the options are {}", setting.key, fmt::join(keys, ", "));
  }
  Result<sdk::OptionValue> value = parseValue(*option, setting.text);
  if (!value)
    return fail("the option '{}' takes {}, not '{}'", setting.key, value.error().message,
                setting.text);
  return sdk::Option{setting.key, *std::move(value)};
}

std::string toText(const sdk::OptionValue &value) {
  return std::visit([](const auto &held) { return fmt::to_string(held); }, value);
}

Result<std::vector<sdk::Option>> Target::options() const {
  return plugin->listOptions(machine);
}

Result<Target> Target::withOptions(std::span<const Setting> settings) const {
  if (settings.empty())
    return *this;
  TENON_TRY_ASSIGN(sdk::Machine configured,
                   withContext(configure(*this, settings), "target '{}'", name()));
  return Target{plugin, std::move(configured)};
}

} // namespace tenon::hal
