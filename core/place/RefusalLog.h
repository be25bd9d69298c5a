// Why the requested targets did not get the model's nodes.
#pragma once

#include "core/target/Backend.h"
#include "core/tn/Locations.h"

#include <llvm/ADT/MapVector.h>

#include <cmath>
#include <map>

namespace tenon {

/// The nodes that `op` was made from, or else one that names the op itself.
llvm::SmallVector<tn::SourceNode> nodesOf(mlir::Operation *op);

class RefusalLog {
public:
  struct Entry {
    std::string reason;
    bool isFallback = false;
    /// Set if costs decided: what the op costs where it went.
    std::optional<double> cost;

    /// A node may be several ops. It keeps the reason of the weightiest.
    std::pair<bool, double> weight() const { return {isFallback, cost.value_or(HUGE_VAL)}; }
  };

  explicit RefusalLog(mlir::MLIRContext *context) : context_(context) {}

  /// Nodes are added from the model's end.
  void add(llvm::ArrayRef<tn::SourceNode> nodes, unsigned device, const Entry &entry);

  size_t nodeCount() const { return entries_.size(); }
  /// A line for each of the first nodes, such as "node 'a' (Add): acme: it has no int64".
  llvm::SmallVector<std::string> describe(const Backends &backends, size_t most) const;
  void recordOn(mlir::ModuleOp model, const Backends &backends) const;

private:
  mlir::MLIRContext *context_;
  llvm::MapVector<mlir::Location, std::map<unsigned, Entry>> entries_;
};

} // namespace tenon
