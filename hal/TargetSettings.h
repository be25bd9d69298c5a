// The values of --option, and the targets that they are for.
#pragma once

#include "hal/Compiler.h"

namespace tenon::hal {

struct TargetSetting {
  /// A target's name, or its plugin's.
  std::string target;
  Setting setting;

  bool appliesTo(const Target &candidate) const;
};

/// Those that it names, then its fallback and those of its pins.
std::vector<Target> allTargetsOf(const CompileRequest &request);

/// Parses TARGET.KEY=VALUE, where TARGET is one of `targets`.
Result<TargetSetting> parseTargetSetting(std::span<const Target> targets, std::string_view text);

/// Replaces the request's targets by those that have the settings.
Result<> applySettings(CompileRequest &request, std::span<const TargetSetting> settings);

} // namespace tenon::hal
