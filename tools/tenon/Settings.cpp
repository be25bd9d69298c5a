#include "tools/tenon/Settings.h"

#include <fmt/ranges.h>

namespace tenon::cli {
namespace {

hal::Result<> configure(hal::Target &target, std::span<const TargetSetting> settings) {
  std::vector<hal::Setting> own;
  for (const TargetSetting &setting : settings)
    if (setting.appliesTo(target))
      own.push_back(setting.setting);
  TENON_TRY_ASSIGN(target, target.withOptions(own));
  return {};
}

} // namespace

bool TargetSetting::appliesTo(const hal::Target &candidate) const {
  return target == candidate.name() || target == candidate.plugin->name();
}

/// Keys contain dots, and so may a target's name, so the names that exist decide where it ends.
hal::Result<TargetSetting> parseSetting(const hal::CompileRequest &request, std::string_view text) {
  const size_t equals = text.find('=');
  const std::string_view key = text.substr(0, equals);
  const std::string value(text.substr(equals + 1));

  std::vector<hal::Target> targets = request.targets;
  if (request.fallback)
    targets.push_back(*request.fallback);
  std::vector<std::string> names;
  for (const hal::Target &target : targets) {
    names.push_back(target.name());
    for (const std::string &name : {target.name(), target.plugin->name()})
      if (key.starts_with(name + '.'))
        return TargetSetting{name, {std::string(key.substr(name.size() + 1)), value}};
  }
  return hal::fail("it must start with a target's name and a dot; this model's targets are {}, "
                   "and --target chooses others",
                   fmt::join(names, ", "));
}

hal::Result<> applySettings(hal::CompileRequest &request, std::span<const TargetSetting> settings) {
  for (hal::Target &target : request.targets)
    TENON_TRY(configure(target, settings));
  return request.fallback ? configure(*request.fallback, settings) : hal::Result<>();
}

} // namespace tenon::cli
