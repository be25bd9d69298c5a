// The integer program whose solution is the next row of a band.
#pragma once

#include "core/affine/Presolve.h"

#include <mlir/Analysis/Presburger/Simplex.h>
#include <tenon/sdk/Schedule.h>

namespace tenon::polyhedral {

/// For each statement, the loop that a row picks.
using Row = llvm::SmallVector<unsigned>;

/// The unknowns are each statement's coefficients and constant. The statements must outlive it.
class RowProgram {
public:
  explicit RowProgram(llvm::ArrayRef<sdk::Statement> statements);

  /// The best row that may follow those pushed and that meets the constraints, if there is one.
  std::optional<Row> solve(llvm::ArrayRef<sdk::Constraint> constraints);

  void push(const Row &row);
  void pop();
  llvm::ArrayRef<Row> rows() const { return rows_; }

private:
  unsigned coefficient(unsigned statement, unsigned loop) const {
    return firstUnknowns_[statement] + loop;
  }
  unsigned constant(unsigned statement) const { return firstUnknowns_[statement + 1] - 1; }

  /// 1 if the row picks a loop of the statement that passes the test, and otherwise 0.
  LinearForm picks(unsigned statement, llvm::function_ref<bool(unsigned loop)> test) const;

  /// What holds for every row: each of these is 0.
  llvm::SmallVector<LinearForm, 0> equations() const;
  void addPermutation(llvm::SmallVectorImpl<LinearForm> &equations) const;
  void addEqualExtents(llvm::SmallVectorImpl<LinearForm> &equations) const;
  void addZeroDistances(llvm::SmallVectorImpl<LinearForm> &equations) const;
  LinearForm cost() const;

  /// Keeps the form from being positive.
  void forbid(const LinearForm &form);
  void require(const sdk::Constraint &constraint);
  void keepReductionsInside();
  Row rowOf(llvm::ArrayRef<llvm::DynamicAPInt> solution) const;

  llvm::ArrayRef<sdk::Statement> statements_;
  /// For each statement, and then their count.
  llvm::SmallVector<unsigned> firstUnknowns_;
  llvm::SmallVector<LinearForm, 0> equations_;
  Presolve presolve_;
  mlir::presburger::LexSimplex simplex_;
  llvm::SmallVector<Row> rows_;
  /// The simplex as it was before each row was pushed.
  llvm::SmallVector<unsigned> snapshots_;
};

} // namespace tenon::polyhedral
