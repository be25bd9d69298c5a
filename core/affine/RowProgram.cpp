#include "core/affine/RowProgram.h"

#include "core/affine/Dependences.h"
#include "core/affine/Objective.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <set>

using namespace mlir;
using llvm::DynamicAPInt;

namespace tenon::polyhedral {
namespace {

SmallVector<unsigned> numberUnknowns(ArrayRef<sdk::Statement> statements) {
  SmallVector<unsigned> firsts = {0};
  for (const sdk::Statement &statement : statements)
    firsts.push_back(firsts.back() + statement.loopCount() + 1);
  return firsts;
}

LinearForm operator-(LinearForm left, const LinearForm &right) {
  for (auto [unknown, factor] : right.terms)
    left.terms.push_back({unknown, -factor});
  left.constant -= right.constant;
  return left;
}

/// The simplex minimizes its variables in turn: first the cost, then the presolved columns.
SmallVector<DynamicAPInt, 16> tableauRow(int64_t costFactor, ArrayRef<int64_t> factors) {
  SmallVector<DynamicAPInt, 16> row = {DynamicAPInt(costFactor)};
  for (const int64_t factor : factors)
    row.emplace_back(factor);
  return row;
}

/// Whether a constraint on one statement alone lets a row pick `loop`.
bool admits(const sdk::Constraint &constraint, const sdk::Statement &statement, unsigned loop) {
  switch (constraint.kind) {
  case TENON_CONSTRAINT_ITERATOR:
    return loop == constraint.argument;
  case TENON_CONSTRAINT_PARALLEL:
    return statement.loops[loop].kind == TENON_LOOP_PARALLEL;
  case TENON_CONSTRAINT_LANES:
    return true;
  case TENON_CONSTRAINT_CONTIGUOUS:
    return statement.isContiguous(constraint.argument, loop);
  case TENON_CONSTRAINT_INTRINSIC_M:
    return statement.usesAlone(0, loop);
  case TENON_CONSTRAINT_INTRINSIC_N:
    return statement.usesAlone(1, loop);
  case TENON_CONSTRAINT_INTRINSIC_K:
    return statement.hasFactors() && statement.isReduction(loop);
  default:
    llvm_unreachable("the backend has checked the tree");
  }
}

} // namespace

RowProgram::RowProgram(ArrayRef<sdk::Statement> statements)
    : statements_(statements), firstUnknowns_(numberUnknowns(statements)), equations_(equations()),
      presolve_(firstUnknowns_.back(), equations_), simplex_(1 + presolve_.columnCount()) {
  for (const unsigned column : llvm::seq(presolve_.columnCount())) {
    SmallVector<int64_t> alone(presolve_.columnCount() + 1, 0);
    alone[column] = 1;
    simplex_.addInequality(tableauRow(0, alone));
  }
  std::set<SmallVector<int64_t>> seen = {presolve_.substitute({})};
  for (const LinearForm &equation : equations_)
    if (auto [factors, isNew] = seen.insert(presolve_.substitute(equation)); isNew)
      simplex_.addEquality(tableauRow(0, *factors));
  simplex_.addInequality(tableauRow(1, presolve_.substitute(LinearForm() - cost())));
}

LinearForm RowProgram::picks(unsigned statement, function_ref<bool(unsigned)> test) const {
  LinearForm sum;
  for (const unsigned loop : llvm::seq(statements_[statement].loopCount()))
    if (test(loop))
      sum.terms.push_back({coefficient(statement, loop), 1});
  return sum;
}

SmallVector<LinearForm, 0> RowProgram::equations() const {
  SmallVector<LinearForm, 0> equations;
  addPermutation(equations);
  if (statements_.size() == 1)
    return equations;
  for (auto [index, statement] : llvm::enumerate(statements_))
    equations.push_back(picks(
        index, [&](unsigned loop) { return statement.loops[loop].kind != TENON_LOOP_PARALLEL; }));
  addZeroDistances(equations);
  addEqualExtents(equations);
  return equations;
}

/// One coefficient of each statement is 1, and its other unknowns are 0.
void RowProgram::addPermutation(SmallVectorImpl<LinearForm> &equations) const {
  for (const unsigned statement : llvm::seq<unsigned>(statements_.size())) {
    equations.push_back(picks(statement, [](unsigned) { return true; }) - LinearForm{{}, 1});
    equations.push_back({{{constant(statement), 1}}});
  }
}

/// An equation for each extent has factors of 1, which spares the simplex its cuts.
void RowProgram::addEqualExtents(SmallVectorImpl<LinearForm> &equations) const {
  for (const unsigned statement : llvm::seq<unsigned>(1, statements_.size())) {
    llvm::SmallSetVector<int64_t, 8> extents;
    for (const sdk::Loop &loop : statements_[statement].loops)
      extents.insert(loop.extent);
    for (const int64_t extent : extents) {
      auto picksExtent = [&](unsigned of) {
        return picks(of,
                     [&](unsigned loop) { return statements_[of].loops[loop].extent == extent; });
      };
      equations.push_back(picksExtent(statement) - picksExtent(statement - 1));
    }
  }
}

void RowProgram::addZeroDistances(SmallVectorImpl<LinearForm> &equations) const {
  auto timeOf = [&](unsigned statement, ArrayRef<int64_t> instance, int64_t scale) {
    LinearForm time{{{constant(statement), scale}}};
    for (auto [loop, index] : llvm::enumerate(instance))
      if (index != 0)
        time.terms.push_back({coefficient(statement, loop), index});
    return time;
  };
  for (const Dependence &dependence : dependencesOf(statements_))
    for (const auto &[source, target, scale] : dependence.generators)
      equations.push_back(timeOf(dependence.target, target, scale) -
                          timeOf(dependence.source, source, scale));
}

LinearForm RowProgram::cost() const {
  LinearForm sum;
  for (auto [index, statement] : llvm::enumerate(statements_))
    for (auto [loop, depth] : llvm::enumerate(preferredDepths(statement)))
      sum.terms.push_back({coefficient(index, loop), depth});
  return sum;
}

void RowProgram::forbid(const LinearForm &form) {
  simplex_.addInequality(tableauRow(0, presolve_.substitute(LinearForm() - form)));
}

void RowProgram::require(const sdk::Constraint &constraint) {
  const sdk::Statement &statement = statements_[constraint.statement];
  if (constraint.kind != TENON_CONSTRAINT_SAME_LOOP)
    return forbid(picks(constraint.statement,
                        [&](unsigned loop) { return !admits(constraint, statement, loop); }));
  for (const unsigned wanted : llvm::seq(statement.loopCount())) {
    auto isWanted = [&](unsigned loop) { return loop == wanted; };
    forbid(picks(constraint.statement, isWanted) - picks(constraint.argument, isWanted));
  }
}

/// A result is finished in one visit, so no loop of it may run inside a reduction loop.
void RowProgram::keepReductionsInside() {
  const sdk::Statement &statement = statements_.front();
  const LinearForm reduces = picks(0, [&](unsigned loop) { return statement.isReduction(loop); });
  if (rows_.size() + reduces.terms.size() < statement.loopCount())
    forbid(reduces);
}

Row RowProgram::rowOf(ArrayRef<DynamicAPInt> solution) const {
  Row row;
  for (auto [index, statement] : llvm::enumerate(statements_))
    for (const unsigned loop : llvm::seq(statement.loopCount()))
      if (const auto column = presolve_.columnOf(coefficient(index, loop));
          column && solution[1 + *column] == 1)
        row.push_back(loop);
  return row;
}

std::optional<Row> RowProgram::solve(ArrayRef<sdk::Constraint> constraints) {
  if (rows_.size() == statements_.front().loopCount())
    return std::nullopt;
  const unsigned snapshot = simplex_.getSnapshot();
  keepReductionsInside();
  for (const sdk::Constraint &constraint : constraints)
    require(constraint);
  const auto solution = simplex_.findIntegerLexMin();
  simplex_.rollback(snapshot);
  if (!solution.isBounded())
    return std::nullopt;
  return rowOf(*solution);
}

void RowProgram::push(const Row &row) {
  snapshots_.push_back(simplex_.getSnapshot());
  rows_.push_back(row);
  // Later rows are linearly independent of this one.
  LinearForm picksAgain;
  for (auto [statement, loop] : llvm::enumerate(row))
    picksAgain.terms.push_back({coefficient(statement, loop), 1});
  forbid(picksAgain);
}

void RowProgram::pop() {
  simplex_.rollback(snapshots_.pop_back_val());
  rows_.pop_back();
}

} // namespace tenon::polyhedral
