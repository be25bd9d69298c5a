// What the scheduler prefers when a plugin says nothing. It knows no machine.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <tenon/sdk/Schedule.h>

namespace tenon::polyhedral {

/// The loop along which the most accesses, weighted by how often they run, are contiguous or stand
/// still. A packable factor counts as contiguous, and a short loop counts for less.
unsigned defaultLanes(const sdk::Statement &statement);

/// For each loop, its place in the preferred order, from 0 for the outermost: parallel loops come
/// before row loops and those before reduction loops, and within a kind those that
/// move the largest operand come first, and then long strides.
llvm::SmallVector<unsigned> preferredDepths(const sdk::Statement &statement);

} // namespace tenon::polyhedral
