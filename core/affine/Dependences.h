// Which instances of different statements touch the same element.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <tenon/sdk/Schedule.h>

namespace tenon::polyhedral {

/// The pairs of instances in which two accesses, one of them a write, meet.
struct Dependence {
  /// A pair of instances in homogeneous coordinates: a point if `scale` is 1, a direction if 0.
  struct Generator {
    llvm::SmallVector<int64_t> source;
    llvm::SmallVector<int64_t> target;
    int64_t scale = 0;
  };

  /// Statements, of which `source` is the earlier.
  unsigned source = 0;
  unsigned target = 0;
  /// They span a space that holds all the pairs, so an affine function that is 0 on each of them is
  /// 0 on the whole dependence. The converse holds too if the write covers its tensor with at most
  /// one iterator in each subscript.
  llvm::SmallVector<Generator, 0> generators;
};

/// Within one statement, the kinds of its loops say all there is.
llvm::SmallVector<Dependence, 0> dependencesOf(llvm::ArrayRef<sdk::Statement> statements);

} // namespace tenon::polyhedral
