#include "hal/Preferences.h"

#include <fmt/ranges.h>

#include <limits>
#include <numeric>

namespace tenon::hal {
namespace {

/// Whether a name that a user typed means the target that a variant was compiled for.
bool means(const std::string &typed, std::string_view compiled, const Registry &registry) {
  if (typed == compiled || typed == compiled.substr(0, compiled.find(':')))
    return true;
  if (typed.find(':') == std::string::npos)
    return false;
  const Result<Target> target = registry.resolve(typed);
  return target && target->name() == compiled;
}

/// A simulator would run as the machine that the variant holds, not as the one named.
Result<> checkDescription(const std::string &typed, const Program::Device &device,
                          const Registry &registry) {
  if (device.machine.kind != TENON_DEVICE_SIMULATOR || !means(typed, device.name(), registry))
    return {};
  const Result<Target> named = registry.resolve(typed);
  if (named && named->name() == device.name() && named->machine != device.machine)
    return fail("it is for another description of {}; recompile the model, or leave out --target "
                "to simulate the one that it holds",
                device.name());
  return {};
}

} // namespace

Result<> Preferences::checkNames(std::span<const Program> variants,
                                 const Registry &registry) const {
  for (const std::string &typed : targets) {
    const auto isForIt = [&](const Program &variant) {
      return std::ranges::any_of(variant.targets, [&](const std::string &compiled) {
        return means(typed, compiled, registry);
      });
    };
    if (std::ranges::none_of(variants, isForIt) && !registry.plugin(typed))
      TENON_TRY(registry.resolve(typed));
  }
  return {};
}

Result<> Preferences::admit(const Program &variant, const Registry &registry) const {
  if (const auto fallbacks = fallbacksOf(variant); noFallback && !fallbacks.empty())
    return fail("it has a fallback for {}, which --no-fallback forbids", fallbacks.front().node.op);
  if (targets.empty())
    return {};

  const auto isNamed = [&](const std::string &compiled) {
    return std::ranges::any_of(
        targets, [&](const std::string &typed) { return means(typed, compiled, registry); });
  };
  if (std::ranges::none_of(variant.targets, isNamed))
    return fail("it is for {} and not for {}", fmt::join(variant.targets, ","),
                fmt::join(targets, ","));
  // A device that it was not compiled for has only what fell back or was pinned.
  for (const Program::Device &device : variant.devices)
    if (std::ranges::count(variant.targets, device.name()) != 0 && !isNamed(device.name()))
      return fail("it places nodes on {}, which --target does not name", device.name());
  for (const Program::Device &device : variant.devices)
    for (const std::string &typed : targets)
      TENON_TRY(checkDescription(typed, device, registry));
  return {};
}

std::vector<size_t> Preferences::rank(std::span<const Program> variants) const {
  std::vector<size_t> order(variants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) {
    const Cost &cost = variants[index].predicted;
    return std::tuple(cost.in(objective).value_or(std::numeric_limits<double>::infinity()),
                      cost.nanoseconds, index);
  });
  return order;
}

} // namespace tenon::hal
