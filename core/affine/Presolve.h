// Shrinks an integer program before the simplex sees it. Most dependences just equate two unknowns,
// so a chain of any length comes down to about one column for each loop that it can share.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace tenon::polyhedral {

/// `constant` plus a sum of multiples of unknowns.
struct LinearForm {
  struct Term {
    unsigned unknown;
    int64_t factor;
  };

  llvm::SmallVector<Term, 4> terms;
  int64_t constant = 0;
};

/// Gives unknowns that must be equal one column, and those that must be 0 none.
class Presolve {
public:
  /// No unknown is negative, and each of the `equations` is 0.
  Presolve(unsigned unknownCount, llvm::ArrayRef<LinearForm> equations);

  unsigned columnCount() const { return classes_.getNumClasses() - 1; }
  std::optional<unsigned> columnOf(unsigned unknown) const;

  /// The factor of each column, and then the constant.
  llvm::SmallVector<int64_t> substitute(const LinearForm &form) const;

private:
  /// Returns whether the equation was of a form that equates its unknowns, and is now used up.
  bool absorb(const LinearForm &equation);

  /// Member 0 stands for the number 0, and member `i + 1` for unknown `i`.
  llvm::IntEqClasses classes_;
};

} // namespace tenon::polyhedral
