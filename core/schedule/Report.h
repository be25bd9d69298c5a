// What the schedule stage decided, for people and for programs.
#pragma once

#include "core/target/Backend.h"

namespace tenon {

/// Each kernel's chains, blocks and groups, with the branch, loop order and tiles of each group.
struct ScheduleReport {
  std::string text;
  std::string json;
};

/// The model must have been scheduled, and not yet lowered.
ScheduleReport reportSchedules(mlir::ModuleOp model, const Backends &backends);

} // namespace tenon
