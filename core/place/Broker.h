// Offers ops to devices, and puts them on those that take them.
#pragma once

#include "core/place/Capability.h"

namespace tenon {

/// False for the ops that are placed, and for those that belong to no device.
bool awaitsPlacement(mlir::Operation *op);

/// Quantized ops are placed whole, so that no device is handed their wide intermediate values.
bool isDivisible(mlir::Operation *op);

/// Replaces a composite by its decomposition.
void open(mlir::Operation *composite);

/// Moves `settled` back over the ops that need nothing, erasing dead ones, and returns the op
/// before it. Going backward lets a rule for a pattern see its root before its producers are
/// placed.
mlir::Operation *nextToPlace(mlir::Operation *&settled);

/// Its functions fail, with an error, only if a plugin is at fault.
class Broker {
public:
  struct Answer {
    /// Why the device declines; empty for a composite that it gives no reason for.
    std::optional<std::string> refusal;
    /// Whether one op of the plugin's dialect replaced the op, and perhaps its producers.
    bool isClaimed = false;
  };

  /// `schedulers` are indexed by device.
  explicit Broker(llvm::ArrayRef<Scheduler> schedulers);

  /// Returns, and forgets, the addresses of the ops that were erased because others took their
  /// work.
  std::vector<mlir::Operation *> takeAbsorbed() { return std::exchange(absorbed_, {}); }

  /// A composite is taken only if the plugin claims it.
  mlir::FailureOr<Answer> offer(mlir::Operation *op, unsigned device);
  /// A composite is also taken, and opened, if all of its parts are. So is a branch or a loop, but
  /// one that is declined may be left partly placed.
  mlir::FailureOr<Answer> offerWhole(mlir::Operation *op, unsigned device);

private:
  /// Stops at the first op that is declined.
  mlir::FailureOr<Answer> offerAll(mlir::Block &block, unsigned device);
  void assign(mlir::Operation *primitive, unsigned device);
  mlir::FailureOr<Answer> offerParts(tn::CompositeOp composite, unsigned device);

  llvm::ArrayRef<Scheduler> schedulers_;
  std::vector<Capability> capabilities_;
  std::vector<mlir::Operation *> absorbed_;
};

} // namespace tenon
