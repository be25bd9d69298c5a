// The one way in which any kernel gets its loops. The fuse stage asks it what a merge would cost,
// and the schedule stage records its answers.
#pragma once

#include "core/affine/Scheduler.h"
#include "core/schedule/Advisor.h"
#include "core/schedule/Schedule.h"
#include "hal/Compiler.h"

namespace tenon {

struct KernelSchedule {
  llvm::SmallVector<ChainSchedule, 1> chains;
  /// With the launch; infinite if it does not fit.
  double nanoseconds = HUGE_VAL;
  /// On a machine with workgroups, why it does not.
  std::optional<std::string> brokenLimit = std::nullopt;
};

/// For one device. It remembers its answers, so a model's repeated layers are searched once.
/// Thread-safe, and its copies share what they know.
class Scheduler {
public:
  /// Only at the highest level of fusion do a kernel's chains run side by side.
  Scheduler(const Backend &backend, hal::FusionLevel level, bool isInfluenced);

  const Advisor &advisor() const;
  const sdk::Machine &machine() const { return advisor().machine(); }

  KernelSchedule schedule(llvm::ArrayRef<Chain> kernel) const;

  /// The chain runs on the cores of `allotment`, numbered from 0.
  ChainSchedule schedule(const Chain &chain, const Allotment &allotment) const;

  /// The first branch of the plugin's tree for which some tiles fit, and the cheapest of those.
  NestSchedule schedule(const LoopNest &nest) const;

  /// The cheapest schedule that an exhaustive search finds, which is no worse than `quick`.
  NestSchedule refine(const LoopNest &nest, const NestSchedule &quick, hal::Search search) const;

private:
  struct State;

  /// Offers `accept` the legal bands of the nests, in the order of the plugin's preference.
  void offerBands(llvm::ArrayRef<LoopNest> nests,
                  llvm::function_ref<bool(const polyhedral::Band &)> accept) const;
  NestSchedule tile(const LoopNest &nest, const LoopOrder &order, bool isExhaustive = false) const;

  std::shared_ptr<State> state_;
};

/// The cheapest blocks of a band that are tried. Its time is infinite if none fit.
ChainSchedule searchBlocks(const Chain &chain, const polyhedral::Band &band,
                           const Allotment &allotment, const Scheduler &scheduler);

/// The chains side by side on disjoint cores, or in turn where there are too few of those.
KernelSchedule shareCores(llvm::ArrayRef<Chain> chains, const Scheduler &scheduler);

} // namespace tenon
