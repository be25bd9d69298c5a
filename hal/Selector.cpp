#include "hal/Selector.h"

#include "hal/Arguments.h"
#include "hal/Declarations.h"

#include <fmt/ranges.h>

#include <utility>

namespace tenon::hal {
namespace {

bool isForStandIn(const Program &variant) {
  return std::ranges::any_of(variant.devices, [](const Program::Device &device) {
    return isStandIn(device.machine.kind);
  });
}

/// Whether a device that would run the variant is a stand-in.
Result<bool> probe(const Program &variant, const DevicePool &devices) {
  bool needsStandIn = isForStandIn(variant);
  for (const Program::Device &device : variant.devices) {
    const auto explain = [&](auto outcome) {
      if (!outcome)
        outcome.error().status = TENON_ERROR_UNAVAILABLE;
      return withContext(std::move(outcome), "cannot run on '{}'", device.name());
    };
    TENON_TRY_ASSIGN(const Target target, explain(devices.targetOf(device)));
    TENON_TRY_ASSIGN(const TenonDeviceKind kind, explain(target.kindHere()));
    needsStandIn |= isStandIn(kind);
  }
  return needsStandIn;
}

std::string compareCosts(const Cost &loser, const Cost &winner, Objective objective) {
  if (!loser.in(objective) && winner.in(objective))
    return "its energy is unknown";
  if (!loser.in(objective) || !winner.in(objective))
    objective = Objective::Latency;
  return fmt::format("it is predicted to take {}, against {}",
                     formatCost(*loser.in(objective), objective),
                     formatCost(*winner.in(objective), objective));
}

} // namespace

std::string nameVariant(std::span<const Program> variants, size_t index) {
  return fmt::format("variant {} ({})", index, fmt::join(variants[index].targets, ","));
}

Selector::Selector(Artifact artifact, std::shared_ptr<DevicePool> devices, Preferences preferences,
                   Warn warn)
    : artifact_(std::move(artifact)), devices_(std::move(devices)),
      preferences_(std::move(preferences)), warn_(std::move(warn)),
      ranking_(preferences_.rank(variants())) {
  for (const Program &variant : variants()) {
    states_.push_back({preferences_.admit(variant, devices_->registry())});
    if (variants().size() > 1 && states_.back().admission &&
        !variant.predicted.in(preferences_.objective))
      warnings_.push_back(fmt::format("the energy of {} is unknown, so it comes last",
                                      nameVariant(variants(), states_.size() - 1)));
  }
}

Result<size_t> Selector::select(Inputs inputs) {
  TENON_TRY(preferences_.checkNames(variants(), devices_->registry()));
  std::unique_lock lock(mutex_);
  Result<size_t> variant = pick(inputs);
  deliverWarnings(lock);
  return variant;
}

Result<size_t> Selector::foresee(Inputs inputs) {
  TENON_TRY(preferences_.checkNames(variants(), devices_->registry()));
  const std::scoped_lock lock(mutex_);
  if (const std::optional<size_t> best = chosen_ ? chosen_ : findBest(inputs))
    return *best;
  return refuse(inputs);
}

Result<> Selector::choose(std::optional<size_t> variant) {
  const std::scoped_lock lock(mutex_);
  if (variant && !states_[*variant].executors) {
    TENON_TRY(standingOf(*variant));
    TENON_TRY(artifact_.checkData(*variant));
    TENON_TRY(load(*variant));
  }
  chosen_ = variant;
  return {};
}

Result<size_t> Selector::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
                             RunProfile *profile) {
  while (true) {
    std::unique_lock lock(mutex_);
    Result<size_t> variant = pick(inputs);
    const std::shared_ptr<ExecutorPool> executors = variant ? states_[*variant].executors : nullptr;
    deliverWarnings(lock);
    if (!variant)
      return variant;
    const Result<> outcome = executors->run(inputs, outputs, profile);
    if (outcome)
      return variant;
    if (outcome.error().status != TENON_ERROR_DEVICE_LOST)
      return tl::unexpected(outcome.error());

    lock.lock();
    retire(*variant, outcome.error());
    deliverWarnings(lock);
    // The run may have got as far as changing that input.
    if (overwritesInput(inputs, outputs))
      return tl::unexpected(outcome.error());
  }
}

Result<> Selector::checkRunnable(size_t variant) {
  const std::scoped_lock lock(mutex_);
  TENON_TRY(standingOf(variant));
  return {};
}

std::optional<size_t> Selector::findAdmitted(Inputs inputs) const {
  for (const size_t index : ranking_)
    if (states_[index].admission && (!inputs || takesInputs(variants()[index], *inputs)))
      return index;
  return std::nullopt;
}

std::string Selector::whyPassedOver(size_t variant, size_t winner, Inputs inputs) {
  const std::scoped_lock lock(mutex_);
  if (const Result<> serves = checkServes(variant, inputs); !serves)
    return serves.error().message;
  if (chosen_ == winner)
    return fmt::format("{} was chosen", nameVariant(variants(), winner));
  if (!inputs && signatureOf(variants()[variant]).inputs != signatureOf(variants()[winner]).inputs)
    return "it is for other shapes";
  const Result<bool> &rival = standingOf(winner);
  if (!preferences_.wantsStandIns && *standingOf(variant) && !rival.value_or(false))
    return "it would run on a simulator or a software GPU, and --target does not name it";
  return compareCosts(variants()[variant].predicted, variants()[winner].predicted,
                      preferences_.objective);
}

Result<size_t> Selector::pick(Inputs inputs) {
  if (chosen_)
    return *chosen_;
  while (const std::optional<size_t> best = findBest(inputs)) {
    if (states_[*best].executors)
      return *best;
    TENON_TRY(artifact_.checkData(*best));
    if (const Result<> loaded = load(*best); !loaded)
      retire(*best, loaded.error());
    else if (*standingOf(*best) && !preferences_.wantsStandIns &&
             !std::ranges::all_of(variants(), isForStandIn))
      warnings_.push_back(
          fmt::format("{} runs on a simulator or a software GPU, for want of another",
                      nameVariant(variants(), *best)));
  }
  return refuse(inputs);
}

std::optional<size_t> Selector::findBest(Inputs inputs) {
  for (const bool takesStandIn : {preferences_.wantsStandIns, true}) {
    for (const size_t index : ranking_) {
      const Program &variant = variants()[index];
      if (!states_[index].admission || (!takesStandIn && isForStandIn(variant)) ||
          (inputs && !takesInputs(variant, *inputs)))
        continue;
      if (const Result<bool> &needsStandIn = standingOf(index);
          needsStandIn && (takesStandIn || !*needsStandIn))
        return index;
    }
  }
  return std::nullopt;
}

const Result<bool> &Selector::standingOf(size_t variant) {
  std::optional<Result<bool>> &standing = states_[variant].standing;
  if (!standing)
    standing.emplace(probe(variants()[variant], *devices_));
  return *standing;
}

Result<> Selector::checkServes(size_t variant, Inputs inputs) {
  TENON_TRY(states_[variant].admission);
  TENON_TRY(standingOf(variant));
  return inputs ? checkInputs(variants()[variant], *inputs) : Result<>();
}

Result<> Selector::load(size_t variant) {
  TENON_TRY_ASSIGN(states_[variant].executors,
                   ExecutorPool::create(variants()[variant], *devices_));
  return {};
}

/// The inputs are at fault if any variant could otherwise run.
tl::unexpected<Error> Selector::refuse(Inputs inputs) {
  const std::string file = artifact_.file().string();
  if (states_.size() == 1 && !states_.front().admission)
    return fail("cannot use '{}': {}", file, states_.front().admission.error().message);
  Error error{file.empty() ? "no variant can serve"
                           : fmt::format("no variant of '{}' can serve", file),
              TENON_ERROR_UNAVAILABLE};
  for (size_t variant = 0; variant < states_.size(); ++variant) {
    const Error cause = checkServes(variant, inputs).error();
    if (states_.size() == 1)
      return tl::unexpected(cause);
    if (checkServes(variant, std::nullopt))
      error.status = TENON_ERROR_INVALID_ARGUMENT;
    else if (cause.status == TENON_ERROR_DEVICE_LOST && error.status == TENON_ERROR_UNAVAILABLE)
      error.status = cause.status;
    error.message += fmt::format("\n  {}: {}", nameVariant(variants(), variant), cause.message);
  }
  return tl::unexpected(std::move(error));
}

void Selector::retire(size_t variant, const Error &cause) {
  State &state = states_[variant];
  if (!*state.standing)
    return;
  state.standing.emplace(tl::unexpected(cause));
  state.executors.reset();
  if (chosen_ == variant)
    chosen_.reset();
  if (states_.size() > 1)
    warnings_.push_back(
        fmt::format("passing over {}: {}", nameVariant(variants(), variant), cause.message));
}

void Selector::deliverWarnings(std::unique_lock<std::mutex> &lock) {
  const std::vector<std::string> warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const std::string &warning : warnings)
    warn_(warning);
}

} // namespace tenon::hal
