// The values of --option, and the targets that they are for.
#pragma once

#include "hal/Compiler.h"

namespace tenon::cli {

struct TargetSetting {
  /// A target's name, or its plugin's.
  std::string target;
  hal::Setting setting;

  bool appliesTo(const hal::Target &candidate) const;
};

/// Parses TARGET.KEY=VALUE, where TARGET is one of the request's.
hal::Result<TargetSetting> parseSetting(const hal::CompileRequest &request, std::string_view text);

/// Replaces the request's targets by those that have the settings.
hal::Result<> applySettings(hal::CompileRequest &request, std::span<const TargetSetting> settings);

} // namespace tenon::cli
