// How one tile moves through a machine with scratchpads: which buffers it needs, and which engine
// does each step. It depends on neither tile sizes nor loop order.
#pragma once

#include "core/schedule/LoopNest.h"

#include <llvm/Support/Error.h>
#include <tenon/sdk/Machine.h>

namespace tenon {

inline constexpr unsigned kMainMemory = 0;

/// Where a chain holds its tensors: in the vector engine's scratchpad, or at loop level in the
/// largest cache. Nothing if the machine has no such memory.
std::optional<unsigned> localMemoryOf(const sdk::Machine &machine);

/// How a nest's reduction is computed.
enum class Method : uint8_t {
  /// By the matrix engine.
  Matrix,
  /// By one vector reduction of all the terms. A nest without a reduction has this method.
  AtOnce,
  /// By a vector reduction of each tile of terms, which is combined into a total.
  InParts,
  /// By combining one term at a time into each total.
  ByTerms
};

/// The choices that tile sizes leave open.
struct Staging {
  Method method = Method::AtOnce;
  /// Overlapping windows are loaded once, as a box with a halo, and read from there.
  bool loadsBoxes = false;
  /// A factor that consecutive tiles share stays in the first scratchpad on its route.
  bool keepsFactors = false;

  /// The staging that `attach` left on a statement.
  static std::optional<Staging> of(mlir::Operation *statement);
  void attach(mlir::Operation *statement) const;
};

/// When a step runs. The order is the program's.
enum class Phase : uint8_t {
  /// Once on each core.
  Setup,
  /// For each tile, before its reduction.
  Prologue,
  /// For each tile of the outer reduction loops.
  Outer,
  /// For each tile of the inner ones too.
  Inner,
  /// For each tile, after its reduction.
  Epilogue
};

struct Dataflow {
  /// A tile of `access` where its tensor lies, or a row-major tile in a scratchpad.
  struct Buffer {
    unsigned memory = 0;
    mlir::Type element;
    Loops loops;
    std::optional<Access> access;

    /// The loops of each of these share one dimension.
    llvm::SmallVector<Window, 0> windows;
    /// It spans all of these loops, not a tile of them.
    Loops wholeLoops;
    /// A lookup table has this many elements, and no loops.
    int64_t tableSize = 1;
    /// It holds a dense, aligned matrix for each point of the batch loops.
    bool holdsMatrices = false;
    /// It is filled with an argument's elements, so tiles that need the same ones can share it.
    bool holdsInput = false;

    /// The first step that writes it, and the other engines that are the last to read it.
    unsigned writer = 0;
    llvm::SmallVector<unsigned, 2> lastReaders;
  };

  struct Step {
    /// A claim does nothing, but marks where the matrix engine takes an accumulator for a tile.
    enum class Kind : uint8_t { Copy, Gather, Fill, Map, Reduce, Claim, Contract };

    Kind kind;
    Phase phase;
    mlir::Location location;
    unsigned engine = 0;
    /// The loops that it runs over.
    Loops loops;
    llvm::SmallVector<unsigned, 4> sources;
    unsigned target = 0;
    /// The `kind` of a `tile.map` or `tile.reduce`.
    llvm::StringRef operation;
    /// What a fill stores.
    mlir::TypedAttr value;
  };

  /// The loops that make up the dimensions of a batch of matrix products.
  struct MatrixLoops {
    Loops batch;
    Loops m;
    Loops n;
    Loops k;
  };

  llvm::SmallVector<Buffer, 0> buffers;
  /// In program order.
  llvm::SmallVector<Step, 0> steps;
  /// The reduction loops. The inner ones move within the boxes.
  Loops outerLoops;
  Loops innerLoops;
  /// Empty unless the matrix engine computes the reduction.
  MatrixLoops matrix;

  Phase phaseOf(const Buffer &buffer) const { return steps[buffer.writer].phase; }

  /// The reduction loops around a step of `phase`, from the outermost.
  Loops loopsAround(Phase phase) const;
};

/// Whether the nest's read of `value` can come from the local memory.
bool canReadLocally(const LoopNest &nest, mlir::Value value, const sdk::Machine &machine);

/// The methods that apply to the nest on this machine, the likeliest first.
llvm::SmallVector<Method> methodsFor(const LoopNest &nest, const sdk::Machine &machine);

/// Fails with the reason why the machine cannot run the nest so.
llvm::Expected<Dataflow> planDataflow(const LoopNest &nest, const sdk::Machine &machine,
                                      const Staging &staging);

} // namespace tenon
