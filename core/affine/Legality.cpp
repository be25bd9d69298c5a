// Checks a finished band against the statements alone. Where the solver makes a row vanish on the
// span of a dependence, this searches the dependence's integer points for one that the row parts.

#include "core/affine/Scheduler.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallBitVector.h>
#include <mlir/Analysis/Presburger/IntegerRelation.h>

using namespace mlir;
using namespace mlir::presburger;

namespace tenon::polyhedral {
namespace {

/// The factors of one statement's iterators and of another's, and then a constant.
using PairForm = SmallVector<int64_t, 16>;

PairForm difference(ArrayRef<int64_t> first, ArrayRef<int64_t> second, int64_t constant) {
  PairForm form(first);
  llvm::append_range(form, llvm::map_range(second, std::negate()));
  form.push_back(constant);
  return form;
}

/// The pairs of instances of two statements in which two accesses touch the same element.
class Conflicts {
public:
  Conflicts(const sdk::Statement &first, const sdk::Access &one, const sdk::Statement &second,
            const sdk::Access &other)
      : first_(first), second_(second) {
    if (one.subscripts.size() != other.subscripts.size())
      return;
    for (auto [left, right] : llvm::zip_equal(one.subscripts, other.subscripts))
      equations_.push_back(difference(left.steps, right.steps, left.start - right.start));
  }

  /// Whether the rows give both instances of each pair the same time.
  bool coincide(const AffineRow &one, const AffineRow &other) const {
    const PairForm distance =
        difference(one.coefficients, other.coefficients, one.constant - other.constant);
    if (llvm::is_contained(equations_, distance))
      return true;
    return !canBePositive(distance) &&
           !canBePositive(PairForm(llvm::map_range(distance, std::negate())));
  }

private:
  bool canBePositive(PairForm form) const {
    IntegerPolyhedron pairs(PresburgerSpace::getSetSpace(form.size() - 1));
    for (auto [index, loop] :
         llvm::enumerate(llvm::concat<const sdk::Loop>(first_.loops, second_.loops))) {
      pairs.addBound(BoundType::LB, index, 0);
      pairs.addBound(BoundType::UB, index, loop.extent - 1);
    }
    for (const PairForm &equation : equations_)
      pairs.addEquality(equation);
    form.back() -= 1;
    pairs.addInequality(form);
    return !pairs.isIntegerEmpty();
  }

  const sdk::Statement &first_;
  const sdk::Statement &second_;
  SmallVector<PairForm, 4> equations_;
};

/// Whether the rows are those of `loops`, and no loop comes twice.
bool picksDistinctLoops(const sdk::Statement &statement, ArrayRef<unsigned> loops,
                        ArrayRef<AffineRow> rows) {
  if (loops.size() != rows.size())
    return false;
  llvm::SmallBitVector isPicked(statement.loopCount());
  for (auto [loop, row] : llvm::zip_equal(loops, rows)) {
    if (loop >= statement.loopCount() || isPicked[loop])
      return false;
    isPicked.set(loop);
    AffineRow iterator{SmallVector<int64_t>(statement.loopCount(), 0)};
    iterator.coefficients[loop] = 1;
    if (row != iterator)
      return false;
  }
  return true;
}

bool isWellFormed(ArrayRef<sdk::Statement> statements, const Band &band) {
  if (band.loops.size() != statements.size() || band.rows.size() != statements.size())
    return false;
  return llvm::all_of(llvm::seq(statements.size()), [&](size_t index) {
    return band.loops[index].size() == band.depth() &&
           picksDistinctLoops(statements[index], band.loops[index], band.rows[index]);
  });
}

bool isWholeNest(const sdk::Statement &statement, const Band &band) {
  auto isOfResult = [&](unsigned loop) { return !statement.isReduction(loop); };
  return band.depth() == statement.loopCount() && band.lanes < statement.loopCount() &&
         std::ranges::is_partitioned(band.loops.front(), isOfResult);
}

bool sharesParallelLoops(ArrayRef<sdk::Statement> statements, const Band &band) {
  for (const unsigned row : llvm::seq(band.depth())) {
    const sdk::Loop shared{statements.front().loops[band.loops.front()[row]].extent,
                           TENON_LOOP_PARALLEL};
    for (auto [statement, loops] : llvm::zip_equal(statements, band.loops))
      if (statement.loops[loops[row]] != shared)
        return false;
  }
  return true;
}

/// Two conflicting instances in one iteration of the band keep their program order. In different
/// iterations they would race.
bool keepsDependences(ArrayRef<sdk::Statement> statements, const Band &band, unsigned first,
                      unsigned second) {
  for (const sdk::Access &one : statements[first].accesses) {
    for (const sdk::Access &other : statements[second].accesses) {
      if (one.tensor != other.tensor || !((one.flags | other.flags) & TENON_ACCESS_WRITES))
        continue;
      const Conflicts conflicts(statements[first], one, statements[second], other);
      for (auto [early, late] : llvm::zip_equal(band.rows[first], band.rows[second]))
        if (!conflicts.coincide(early, late))
          return false;
    }
  }
  return true;
}

} // namespace

bool isLegal(ArrayRef<sdk::Statement> statements, const Band &band) {
  if (!isWellFormed(statements, band))
    return false;
  if (statements.size() == 1)
    return isWholeNest(statements.front(), band);
  if (!sharesParallelLoops(statements, band))
    return false;
  for (const unsigned second : llvm::seq<unsigned>(statements.size()))
    for (const unsigned first : llvm::seq(second))
      if (!keepsDependences(statements, band, first, second))
        return false;
  return true;
}

} // namespace tenon::polyhedral
