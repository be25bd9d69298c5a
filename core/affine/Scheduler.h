// The affine scheduler, which gives every kernel the order of its loops. All of it is thread-safe.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <tenon/sdk/Schedule.h>

#include <optional>
#include <string>

namespace tenon::polyhedral {

/// The most nodes of a constraint tree that one search tries.
inline constexpr unsigned kNodeBudget = 256;

/// When an instance of a statement runs: `constant` plus each iterator times its coefficient.
struct AffineRow {
  llvm::SmallVector<int64_t> coefficients;
  int64_t constant = 0;

  bool operator==(const AffineRow &) const = default;
};

/// Nested loops, from the outermost.
///
/// For one statement the rows are all of its loops, with the reduction loops innermost. For several
/// they are the parallel loops that all of them share, possibly none; within those, the statements
/// run in program order.
struct Band {
  /// For each statement, its loop in each row.
  llvm::SmallVector<llvm::SmallVector<unsigned>> loops;
  /// For one statement, the loop that has the lanes role.
  unsigned lanes = 0;
  /// The names along the chosen path of the tree, or "default".
  std::string branch = "default";
  /// For each statement, the same rows as affine functions of its iterators.
  llvm::SmallVector<llvm::SmallVector<AffineRow, 0>> rows;

  unsigned depth() const { return loops.front().size(); }
};

/// The band in which each statement has these loops. It need not be legal.
Band bandOf(llvm::ArrayRef<sdk::Statement> statements,
            llvm::ArrayRef<llvm::SmallVector<unsigned>> loops, unsigned lanes = 0);

/// Offers `accept` the band of each feasible branch of `tree` in turn, and last the default band,
/// but none twice. Returns the first that it takes. There is at least one statement, they are in
/// program order, and the tree's indices are valid for them.
std::optional<Band> scheduleBand(llvm::ArrayRef<sdk::Statement> statements,
                                 const sdk::ConstraintTree &tree,
                                 llvm::function_ref<bool(const Band &)> accept);

/// Whether `band` has the shape described above and keeps every dependence. This shares no code
/// with `scheduleBand`.
bool isLegal(llvm::ArrayRef<sdk::Statement> statements, const Band &band);

} // namespace tenon::polyhedral
