// Builds the loops of Loop, Scan, SequenceMap and the recurrent layers.
#pragma once

#include "core/import/Node.h"

namespace tenon::importer {

/// What an iteration leaves.
struct Step {
  Data state;
  /// A scalar bool: whether to go on. Null for yes.
  mlir::Value condition = nullptr;
};

struct Loop {
  /// A scalar int64 that limits the iterations, or null.
  mlir::Value tripCount;
  /// A scalar bool: whether to start. Null for yes.
  mlir::Value condition;
  Data initial;
  /// Builds an iteration, whose number is a scalar int64. It is called several times, and most of
  /// what it builds is discarded. A failure goes to the builder.
  llvm::function_ref<Step(mlir::Value number, Data state)> iterate;
};

/// Gives the last state of `loop`, as a `tn.loop` if possible, and otherwise unrolled with a
/// warning.
mlir::FailureOr<Data> buildLoop(Node &node, Builder &b, const Loop &loop);

// The parts of `buildLoop`.

/// What is known of a loop's iterations.
struct Iterations {
  /// The trip count, if that is a function of shapes. It is not negative.
  std::optional<Extent> trips;
  std::optional<int64_t> most;
  /// Whether `most` is only what the first iterations suggest, which the run must check.
  bool isGuess = false;
  /// By their place in the state: what each iteration seems to add to the counters there.
  llvm::SmallDenseMap<size_t, int64_t> counters{};
};

/// Makes a `tn.loop`, and refuses if the state has no fixed form or needs more than `iterations`.
mlir::FailureOr<Data> rollLoop(Node &node, Builder &b, const Loop &loop, Iterations iterations);

/// Adds the counters that the first iterations suggest. If there is no bound yet, looks for the
/// iteration after which the condition is false whatever the data. PyTorch exports a `for` with a
/// `break` so, with a counter in the state and no trip count.
void guessIterations(Node &node, Builder &b, const Loop &loop, Iterations &iterations);

/// The value of a scalar bool, if it is known without specializing. A null one is true.
std::optional<bool> peekCondition(Node &node, mlir::Value condition);

} // namespace tenon::importer
