// The space that a sweep covers: every combination of the values of --vary.
#pragma once

#include "hal/TargetSettings.h"

namespace tenon::cli::sweep {

struct Choice {
  /// As a user would write it.
  std::string text;
  sdk::OptionValue value;
};

struct Axis {
  /// The key as it was typed.
  std::string name;
  /// Without a value.
  hal::TargetSetting option;
  std::vector<Choice> choices;
};

/// A choice on each axis.
using Point = std::vector<Choice>;

/// Parses the values of --vary. A key without a target's name is for the request's first target.
hal::Result<std::vector<Axis>> parseAxes(const hal::CompileRequest &request,
                                         std::span<const std::string> variations);

/// The last axis changes fastest.
std::vector<Point> pointsOf(std::span<const Axis> axes);

std::vector<hal::TargetSetting> settingsAt(std::span<const Axis> axes, const Point &point);

/// "cores=2, dram.bytes_per_cycle=64".
std::string describePoint(std::span<const Axis> axes, const Point &point);

} // namespace tenon::cli::sweep
