// Which variants of an artifact a user will have, and in what order.
#pragma once

#include "hal/Program.h"
#include "hal/Registry.h"

namespace tenon::hal {

struct Preferences {
  /// The names of targets, or of plugins for any of their targets. If empty, all will do.
  std::vector<std::string> targets;
  Objective objective = Objective::Latency;
  bool noFallback = false;
  /// Otherwise a variant that needs a simulator or a software GPU serves only if no other can.
  bool wantsStandIns = false;

  /// Fails if one of `targets` is known neither to the registry nor to a variant.
  Result<> checkNames(std::span<const Program> variants, const Registry &registry) const;

  /// Fails, with the reason, if they rule the variant out.
  Result<> admit(const Program &variant, const Registry &registry) const;

  /// The variants' indices, cheapest first. Those of unknown energy follow the others, by latency.
  std::vector<size_t> rank(std::span<const Program> variants) const;
};

} // namespace tenon::hal
