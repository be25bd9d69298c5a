// What a launch or a run is predicted to take.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenon::hal {

/// What placement and the choice of a variant minimize.
enum class Objective : uint8_t { Latency, Energy };

struct Cost {
  double nanoseconds = 0;
  /// Unset if a plugin does not know.
  std::optional<double> joules;

  std::optional<double> in(Objective objective) const {
    return objective == Objective::Latency ? nanoseconds : joules;
  }
  bool operator==(const Cost &) const = default;
};

/// Nanoseconds or joules, to four digits in a unit that suits them: "1.25 ms", "310.2 µJ".
std::string formatCost(double amount, Objective objective);

} // namespace tenon::hal
