// What the plugin says that a dataflow's steps take, at the sizes that a search comes across.
#pragma once

#include "core/schedule/Advisor.h"
#include "core/schedule/Dataflow.h"

#include <variant>

namespace tenon {

class StepCosts {
public:
  StepCosts(const Dataflow &dataflow, const Advisor &advisor);

  bool isCopy(unsigned step) const { return std::holds_alternative<Copy>(works_[step]); }

  /// A DMA engine's step, which `cores` take at once, in runs of `run` adjacent elements.
  Duration copy(unsigned step, int64_t elements, int64_t run, int64_t cores);
  /// A product, or a map over `m` rows of `n` elements.
  Duration compute(unsigned step, int64_t m, int64_t n, int64_t k = 1);

private:
  /// Of one element.
  using Copy = TenonCopyWork;
  using Work = std::variant<Copy, TenonTileWork>;

  /// A step and three sizes.
  using Question = std::array<int64_t, 4>;
  struct Answer {
    Question question = {-1};
    Duration duration;
  };

  template <typename SizedWork>
  Duration ask(const Question &question, const SizedWork &work);

  const Advisor &advisor_;
  llvm::SmallVector<Work, 0> works_;
  /// A cache, in which each question has one place.
  std::vector<Answer> answers_;
};

} // namespace tenon
