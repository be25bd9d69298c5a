// The searches for a nest's cheapest schedule, one for each level at which a plugin takes over.
// Both run nothing: they compare the plugin's costs. A failure has emitted an error.
#pragma once

#include "core/schedule/Dataflow.h"
#include "core/schedule/Schedule.h"
#include "core/target/Backend.h"

#include <cmath>

namespace tenon {

struct TileChoice {
  Schedule schedule;
  Staging staging;
  /// As predicted for the busiest core.
  double nanoseconds = HUGE_VAL;
};

/// Tiles that fit the machine's scratchpads.
mlir::FailureOr<TileChoice> searchScratchpadTiles(const LoopNest &nest, const Backend &backend);

/// Why the machine's engines and routes cannot run the nest at any tile size, if they cannot.
std::optional<std::string> whyNoTiles(const LoopNest &nest, const sdk::Machine &machine);

/// Tiles that fit the machine's vector registers, in an order that suits its caches.
mlir::FailureOr<Schedule> searchRegisterTiles(const LoopNest &nest, const Backend &backend);

/// Keeps the cheapest schedule offered, and the first of equals.
class Contest {
public:
  explicit Contest(const Backend &backend) : backend_(backend) {}

  /// The plugin's nanoseconds. After one faulty answer it is asked no more, and nothing wins.
  template <typename Work>
  double cost(const Work &work) {
    if (hasFailed_)
      return 0;
    const mlir::FailureOr<double> nanoseconds = backend_.cost(work);
    hasFailed_ = mlir::failed(nanoseconds);
    return hasFailed_ ? 0 : *nanoseconds;
  }

  void offer(const Schedule &schedule, double nanoseconds) {
    if (best_ && nanoseconds >= bestNanoseconds_)
      return;
    best_ = schedule;
    bestNanoseconds_ = nanoseconds;
  }

  mlir::FailureOr<Schedule> winner(const LoopNest &nest) const {
    if (hasFailed_)
      return mlir::failure();
    if (!best_)
      return mlir::emitError(nest.root->getLoc())
             << "even a tile of one element does not fit the memories of '" << backend_.name()
             << "'";
    return *best_;
  }

private:
  const Backend &backend_;
  std::optional<Schedule> best_;
  double bestNanoseconds_ = 0;
  bool hasFailed_ = false;
};

} // namespace tenon
