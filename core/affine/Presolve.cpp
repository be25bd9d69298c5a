#include "core/affine/Presolve.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

using namespace mlir;

namespace tenon::polyhedral {
namespace {

constexpr unsigned kZero = 0;

} // namespace

Presolve::Presolve(unsigned unknownCount, ArrayRef<LinearForm> equations)
    : classes_(unknownCount + 1) {
  auto pending = llvm::to_vector(llvm::make_pointer_range(equations));
  for (size_t before = SIZE_MAX; pending.size() < before;) {
    before = pending.size();
    llvm::erase_if(pending, [&](const LinearForm *equation) { return absorb(*equation); });
  }
  classes_.compress();
}

bool Presolve::absorb(const LinearForm &equation) {
  if (equation.constant != 0)
    return false;
  llvm::SmallMapVector<unsigned, int64_t, 8> factors;
  for (auto [unknown, factor] : equation.terms)
    factors[classes_.findLeader(unknown + 1)] += factor;
  factors.remove_if([](const auto &term) { return term.first == kZero || term.second == 0; });

  auto isPositive = [](const auto &term) { return term.second > 0; };
  if (llvm::all_of(factors, isPositive) || llvm::none_of(factors, isPositive)) {
    for (auto [member, factor] : factors)
      classes_.join(kZero, member);
    return true;
  }
  if (factors.size() != 2 || factors.front().second != -factors.back().second)
    return false;
  classes_.join(factors.front().first, factors.back().first);
  return true;
}

std::optional<unsigned> Presolve::columnOf(unsigned unknown) const {
  const unsigned number = classes_[unknown + 1];
  return number == kZero ? std::nullopt : std::optional(number - 1);
}

SmallVector<int64_t> Presolve::substitute(const LinearForm &form) const {
  SmallVector<int64_t> factors(columnCount(), 0);
  for (auto [unknown, factor] : form.terms)
    if (const std::optional<unsigned> column = columnOf(unknown))
      factors[*column] += factor;
  factors.push_back(form.constant);
  return factors;
}

} // namespace tenon::polyhedral
