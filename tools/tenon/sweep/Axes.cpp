#include "tools/tenon/sweep/Axes.h"

#include "hal/Options.h"
#include "hal/Text.h"

#include <algorithm>

namespace tenon::cli::sweep {
namespace {

/// Each takes a compilation and a simulation, so more would be a slip of the hand.
constexpr size_t kMostPoints = 100'000;

/// Parses the values of one option.
class ChoiceParser {
public:
  ChoiceParser(std::string key, std::vector<sdk::Option> offered)
      : key_(std::move(key)), offered_(std::move(offered)) {}

  hal::Result<std::vector<Choice>> parse(std::string_view list) && {
    for (const std::string_view item : hal::split(list, ","))
      TENON_TRY(isRange(item) ? addRange(item) : add(std::string(item)));
    return std::move(choices_);
  }

private:
  bool isRange(std::string_view item) const {
    const auto option = std::ranges::find(offered_, key_, &sdk::Option::key);
    return item.find("..") != std::string_view::npos && option != offered_.end() &&
           (std::holds_alternative<int64_t>(option->value) ||
            std::holds_alternative<double>(option->value));
  }

  hal::Result<sdk::OptionValue> valueOf(std::string_view text) const {
    TENON_TRY_ASSIGN(sdk::Option option, hal::parseSetting({key_, std::string(text)}, offered_));
    return std::move(option.value);
  }

  /// A long double holds every int64 exactly.
  hal::Result<long double> numberOf(std::string_view text) const {
    TENON_TRY_ASSIGN(const sdk::OptionValue value, valueOf(text));
    if (const auto *integer = std::get_if<int64_t>(&value))
      return *integer;
    return std::get<double>(value);
  }

  hal::Result<> add(std::string text) {
    if (choices_.size() == kMostPoints)
      return hal::fail("it has more than {} values", kMostPoints);
    TENON_TRY_ASSIGN(sdk::OptionValue value, valueOf(text));
    choices_.push_back({std::move(text), std::move(value)});
    return {};
  }

  /// FIRST..LAST, FIRST..LAST:STEP or FIRST..LAST:xFACTOR.
  hal::Result<> addRange(std::string_view range) {
    const std::vector<std::string_view> parts = hal::split(range, ":");
    const std::vector<std::string_view> ends = hal::split(parts.front(), "..");
    if (parts.size() > 2 || ends.size() != 2)
      return hal::fail("'{}' is not a range such as 1..4, 8..32:8 or 64KiB..1MiB:x2", range);
    const std::string_view stride = parts.size() == 2 ? parts.back() : "1";
    const bool multiplies = stride.starts_with('x');
    TENON_TRY_ASSIGN(const long double first, numberOf(ends.front()));
    TENON_TRY_ASSIGN(const long double last, numberOf(ends.back()));
    TENON_TRY_ASSIGN(const long double step, numberOf(stride.substr(multiplies ? 1 : 0)));
    const auto after = [&](long double value) { return multiplies ? value * step : value + step; };
    if (first > last || step <= 0 || after(first) <= first)
      return hal::fail("the range '{}' must rise from its first value to its last", range);

    TENON_TRY_ASSIGN(const sdk::OptionValue start, valueOf(ends.front()));
    const bool isIntegral = std::holds_alternative<int64_t>(start);
    // Decimal steps do not add up exactly, and the last value is meant to be included.
    const long double slack = isIntegral ? 0 : (after(first) - first) * 1e-6;
    const bool hasUnits = range.find("iB") != std::string_view::npos;
    long double value = first;
    while (value <= last + slack) {
      TENON_TRY(add(isIntegral ? formatInteger(static_cast<int64_t>(value), hasUnits)
                               : fmt::format("{:.12g}", static_cast<double>(value))));
      value = after(value);
    }
    return {};
  }

  static std::string formatInteger(int64_t value, bool hasUnits) {
    std::string_view unit;
    for (const std::string_view larger : {"KiB", "MiB", "GiB"}) {
      if (!hasUnits || value == 0 || value % 1024 != 0)
        break;
      value /= 1024;
      unit = larger;
    }
    return fmt::format("{}{}", value, unit);
  }

  std::string key_;
  std::vector<sdk::Option> offered_;
  std::vector<Choice> choices_;
};

hal::Result<Axis> parseAxis(const hal::CompileRequest &request, const std::string &text) {
  const std::string name = text.substr(0, text.find('='));
  const std::string list = text.substr(name.size() + 1);
  const std::vector<hal::Target> targets = allTargetsOf(request);
  const hal::TargetSetting option =
      hal::parseTargetSetting(targets, text)
          .value_or(hal::TargetSetting{targets.front().name(), {name}});
  const hal::Target &target = *std::ranges::find_if(
      targets, [&](const hal::Target &candidate) { return option.appliesTo(candidate); });

  TENON_TRY_ASSIGN(std::vector<sdk::Option> offered, target.options());
  if (offered.empty())
    return hal::fail("target '{}' has no options; choose one that has with --target",
                     target.name());
  TENON_TRY_ASSIGN(std::vector<Choice> choices,
                   ChoiceParser(option.setting.key, std::move(offered)).parse(list));
  return Axis{name, {target.name(), {option.setting.key}}, std::move(choices)};
}

} // namespace

hal::Result<std::vector<Axis>> parseAxes(const hal::CompileRequest &request,
                                         std::span<const std::string> variations) {
  std::vector<Axis> axes;
  size_t points = 1;
  for (const std::string &text : variations) {
    TENON_TRY_ASSIGN(Axis axis, hal::withContext(parseAxis(request, text), "--vary {}", text));
    for (const Axis &earlier : axes)
      if (earlier.option.target == axis.option.target &&
          earlier.option.setting.key == axis.option.setting.key)
        return hal::fail("--vary has '{}' twice; give all of its values at once", axis.name);
    points *= axis.choices.size();
    if (points > kMostPoints)
      return hal::fail("the values of --vary make more than {} combinations", kMostPoints);
    axes.push_back(std::move(axis));
  }
  return axes;
}

std::vector<Point> pointsOf(std::span<const Axis> axes) {
  std::vector<Point> points(1);
  for (const Axis &axis : axes) {
    std::vector<Point> longer;
    for (const Point &point : points)
      for (const Choice &choice : axis.choices)
        longer.emplace_back(point).push_back(choice);
    points = std::move(longer);
  }
  return points;
}

std::vector<hal::TargetSetting> settingsAt(std::span<const Axis> axes, const Point &point) {
  std::vector<hal::TargetSetting> settings;
  for (size_t axis = 0; axis < axes.size(); ++axis)
    settings.emplace_back(axes[axis].option).setting.text = point[axis].text;
  return settings;
}

std::string describePoint(std::span<const Axis> axes, const Point &point) {
  std::vector<std::string> settings;
  for (size_t axis = 0; axis < axes.size(); ++axis)
    settings.push_back(axes[axis].name + "=" + point[axis].text);
  return fmt::to_string(fmt::join(settings, ", "));
}

} // namespace tenon::cli::sweep
