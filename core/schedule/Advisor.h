// What a plugin says of costs, fusion and loop order, for searches that ask it thousands of times.
#pragma once

#include "core/target/Backend.h"

#include <tenon/sdk/Schedule.h>

#include <atomic>

namespace tenon {

/// A faulty answer emits an error. From then on the plugin is asked no more and the answers mean
/// nothing, so a stage need check only once, at its end. Thread-safe.
class Advisor {
public:
  explicit Advisor(const Backend &backend) : backend_(backend) {}

  const Backend &backend() const { return backend_; }
  const sdk::Machine &machine() const { return backend_.machine(); }

  /// In nanoseconds.
  template <typename Work>
  double cost(const Work &work) const {
    return ask([&] { return backend_.cost(work); });
  }
  double launchCost() const {
    return ask([&] { return backend_.launchCost(); });
  }
  template <typename Work>
  Duration duration(const Work &work) const {
    return ask([&] { return backend_.duration(work); });
  }

  template <typename Work>
  hal::Cost price(const Work &work) const {
    return ask([&] { return backend_.price(work); });
  }
  /// Of a kernel that does this work: with its launch.
  hal::Cost kernelPrice(const TenonGroupWork &work) const {
    hal::Cost cost = price(work);
    const hal::Cost launch = ask([&] { return backend_.launchPrice(); });
    cost.nanoseconds += launch.nanoseconds;
    if (cost.joules)
      *cost.joules += launch.joules.value_or(0);
    return cost;
  }

  TenonFusionVerdict verdict(TenonFusionLayer layer, const sdk::FusionGroup &producer,
                             const sdk::FusionGroup &consumer) const {
    return ask([&] { return backend_.fusionVerdict(layer, producer, consumer); });
  }
  sdk::ConstraintTree tree(llvm::ArrayRef<sdk::Statement> statements) const {
    return ask([&] { return backend_.constraintTree(statements); });
  }

  bool hasFailed() const { return hasFailed_; }

private:
  template <typename Question>
  typename std::invoke_result_t<Question>::value_type ask(Question question) const {
    if (hasFailed_)
      return {};
    auto answer = question();
    if (mlir::succeeded(answer))
      return std::move(*answer);
    hasFailed_ = true;
    return {};
  }

  const Backend &backend_;
  mutable std::atomic<bool> hasFailed_ = false;
};

} // namespace tenon
