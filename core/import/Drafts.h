// Blocks that are built before it is known whether they will be kept.
#pragma once

#include "core/import/Builder.h"

namespace tenon::importer {

/// An error that has been held back.
struct Problem {
  mlir::Location location;
  std::string message;
};

/// Discarded ops live as long as this does, because the builder and the evaluator remember values
/// by their addresses. It must be destroyed before the function whose values they use.
class Drafts {
public:
  explicit Drafts(Builder &builder) : builder_(builder) {}

  /// An empty block, which is discarded unless it is given to `keep`.
  mlir::Block &newBlock() { return blocks_.emplaceBlock(); }
  /// Ends `block` by yielding `values`, and moves it to `region`.
  void keep(mlir::Block &block, mlir::ValueRange values, mlir::Region &region);

  /// Runs `build`. If the builder fails in it, all is as before, and the error is given back.
  std::optional<Problem> attempt(llvm::function_ref<void()> build);
  /// Runs `build` only to learn something: its ops and its error are discarded.
  void rehearse(llvm::function_ref<void()> build) { buildAside(newBlock(), build); }
  /// Fails with an error that was held back.
  mlir::LogicalResult report(const Problem &problem);

  /// Notes a warning about the current node, which is dropped if its block is.
  void warn(const llvm::Twine &message);
  /// Emits each warning once.
  void reportWarnings() const;

private:
  struct Warning {
    mlir::Operation *marker;
    mlir::StringAttr message;
  };

  std::optional<Problem> buildAside(mlir::Block &block, llvm::function_ref<void()> build);

  Builder &builder_;
  mlir::Region blocks_;
  llvm::SmallVector<Warning> warnings_;
};

} // namespace tenon::importer
