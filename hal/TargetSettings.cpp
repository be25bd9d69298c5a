#include "hal/TargetSettings.h"

#include <fmt/ranges.h>

namespace tenon::hal {
namespace {

Result<> configure(Target &target, std::span<const TargetSetting> settings) {
  std::vector<Setting> own;
  for (const TargetSetting &setting : settings)
    if (setting.appliesTo(target))
      own.push_back(setting.setting);
  TENON_TRY_ASSIGN(target, target.withOptions(own));
  return {};
}

} // namespace

bool TargetSetting::appliesTo(const Target &candidate) const {
  return target == candidate.name() || target == candidate.plugin->name();
}

std::vector<Target> allTargetsOf(const CompileRequest &request) {
  std::vector<Target> targets = request.targets;
  if (request.fallback)
    targets.push_back(*request.fallback);
  for (const Pin &pin : request.pins)
    targets.push_back(pin.target);
  return targets;
}

/// Keys contain dots, and so may a target's name, so the names that exist decide where it ends.
Result<TargetSetting> parseTargetSetting(std::span<const Target> targets, std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    return fail("it has no '=' before a value");
  const std::string_view key = text.substr(0, equals);
  const std::string value(text.substr(equals + 1));

  std::vector<std::string> names;
  for (const Target &target : targets) {
    if (std::ranges::count(names, target.name()) == 0)
      names.push_back(target.name());
    for (const std::string &name : {target.name(), target.plugin->name()})
      if (key.starts_with(name + '.'))
        return TargetSetting{name, {std::string(key.substr(name.size() + 1)), value}};
  }
  return fail("it must start with a target's name and a dot; this model's targets are {}, "
              "and --target chooses others",
              fmt::join(names, ", "));
}

Result<> applySettings(CompileRequest &request, std::span<const TargetSetting> settings) {
  for (Target &target : request.targets)
    TENON_TRY(configure(target, settings));
  for (Pin &pin : request.pins)
    TENON_TRY(configure(pin.target, settings));
  return request.fallback ? configure(*request.fallback, settings) : Result<>();
}

} // namespace tenon::hal
