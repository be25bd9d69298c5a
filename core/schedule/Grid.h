// How a launch's work is dealt to workgroups, and the limits that a device sets on one launch.
#pragma once

#include "core/schedule/Schedule.h"

namespace tenon {

/// Each workgroup takes `rounds` consecutive pieces of work, and the last what is left.
struct GridShare {
  int64_t workgroups = 1;
  int64_t rounds = 1;
};

GridShare shareOut(int64_t pieces, int64_t mostWorkgroups);

/// The same for one of a kernel's chains, which all have workgroups of their own.
GridShare shareOut(int64_t pieces, size_t chainCount, const sdk::Workgroups &grid);

/// Says that a thread would loop too often.
std::string explainIterations(const sdk::Workgroups &grid);

/// The limit that a launch of these chains would break, if any.
std::optional<std::string> brokenLimit(llvm::ArrayRef<Chain> kernel,
                                       llvm::ArrayRef<ChainSchedule> schedules,
                                       const sdk::Workgroups &grid);

} // namespace tenon
