#include "hal/Cost.h"

#include <fmt/format.h>

#include <array>

namespace tenon::hal {

std::string formatCost(double amount, Objective objective) {
  constexpr std::array kPrefixes{"n", "µ", "m", ""};
  const bool isTime = objective == Objective::Latency;
  double scaled = isTime ? amount : amount * 1e9;
  size_t prefix = 0;
  for (; scaled >= 1000 && prefix + 1 < kPrefixes.size(); ++prefix)
    scaled /= 1000;
  return fmt::format("{:.4g} {}{}", scaled, kPrefixes[prefix], isTime ? "s" : "J");
}

} // namespace tenon::hal
