#include "core/affine/Dependences.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <mlir/Analysis/Presburger/Matrix.h>

using namespace mlir;
using presburger::IntMatrix;

namespace tenon::polyhedral {
namespace {

/// One end of a dependence.
struct Reference {
  unsigned statement;
  ArrayRef<sdk::Loop> loops;
  const sdk::Access *access;
};

/// The least and the greatest index.
std::pair<int64_t, int64_t> rangeOf(const sdk::Subscript &subscript, ArrayRef<sdk::Loop> loops) {
  std::pair range(subscript.start, subscript.start);
  for (auto [step, loop] : llvm::zip_equal(subscript.steps, loops))
    (step < 0 ? range.first : range.second) += step * (loop.extent - 1);
  return range;
}

/// Accesses that do not both describe each dimension may meet anywhere.
size_t comparableRank(const Reference &source, const Reference &target) {
  const size_t rank = source.access->subscripts.size();
  return rank == target.access->subscripts.size() ? rank : 0;
}

bool mayConflict(const Reference &source, const Reference &target) {
  if (source.statement == target.statement ||
      !((source.access->flags | target.access->flags) & TENON_ACCESS_WRITES))
    return false;
  return llvm::all_of(llvm::seq(comparableRank(source, target)), [&](size_t dimension) {
    const auto one = rangeOf(source.access->subscripts[dimension], source.loops);
    const auto other = rangeOf(target.access->subscripts[dimension], target.loops);
    return one.first <= other.second && other.first <= one.second;
  });
}

/// A row for each equation. The columns are the source's iterators, the target's, and a constant.
IntMatrix meetingEquations(const Reference &source, const Reference &target) {
  const unsigned constant = source.loops.size() + target.loops.size();
  IntMatrix equations(0, constant + 1);
  for (const size_t dimension : llvm::seq(comparableRank(source, target))) {
    const sdk::Subscript &one = source.access->subscripts[dimension];
    const sdk::Subscript &other = target.access->subscripts[dimension];
    const unsigned row = equations.appendExtraRow();
    for (auto [loop, step] : llvm::enumerate(one.steps))
      equations(row, loop) = step;
    for (auto [loop, step] : llvm::enumerate(other.steps))
      equations(row, source.loops.size() + loop) = -step;
    equations(row, constant) = one.start - other.start;
  }
  for (auto [column, loop] :
       llvm::enumerate(llvm::concat<const sdk::Loop>(source.loops, target.loops)))
    if (loop.extent == 1)
      equations(equations.appendExtraRow(), column) = 1;
  return equations;
}

/// A basis of the vectors that `matrix` maps to zero.
SmallVector<SmallVector<int64_t>> nullSpaceOf(const IntMatrix &matrix) {
  const auto [hermite, transform] = matrix.computeHermiteNormalForm();
  SmallVector<SmallVector<int64_t>> basis;
  for (const unsigned column : llvm::seq(matrix.getNumColumns())) {
    auto isZero = [&](unsigned row) { return hermite(row, column) == 0; };
    if (llvm::all_of(llvm::seq(matrix.getNumRows()), isZero))
      basis.push_back(llvm::map_to_vector(llvm::seq(matrix.getNumColumns()), [&](unsigned row) {
        return int64_t(transform(row, column));
      }));
  }
  return basis;
}

Dependence dependenceBetween(const Reference &source, const Reference &target) {
  Dependence dependence{source.statement, target.statement, {}};
  for (const ArrayRef<int64_t> pair : nullSpaceOf(meetingEquations(source, target)))
    dependence.generators.push_back({to_vector(pair.take_front(source.loops.size())),
                                     to_vector(pair.drop_back().take_back(target.loops.size())),
                                     pair.back()});
  return dependence;
}

} // namespace

SmallVector<Dependence, 0> dependencesOf(ArrayRef<sdk::Statement> statements) {
  SmallVector<Dependence, 0> dependences;
  DenseMap<uint64_t, SmallVector<Reference, 2>> references;
  for (auto [index, statement] : llvm::enumerate(statements)) {
    for (const sdk::Access &access : statement.accesses) {
      const Reference target{static_cast<unsigned>(index), statement.loops, &access};
      SmallVector<Reference, 2> &earlier = references[access.tensor];
      for (const Reference &source : earlier)
        if (mayConflict(source, target))
          dependences.push_back(dependenceBetween(source, target));
      earlier.push_back(target);
    }
  }
  return dependences;
}

} // namespace tenon::polyhedral
