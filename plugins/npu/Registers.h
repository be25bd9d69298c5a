#pragma once

#include <tenon/sdk/Ir.h>
#include <tenon/sim/Isa.h>

#include <unordered_map>
#include <vector>

namespace tenon::npu {

/// Keeps a kernel's index values in the scalar unit's registers.
class Registers {
public:
  Registers();

  /// Throws if all registers are taken.
  sim::Register assign(sdk::Value value);
  sim::Register of(sdk::Value value) const { return assigned_.at(value); }
  /// Frees the value's register, if it has one.
  void release(sdk::Value value);

private:
  std::unordered_map<sdk::Value, sim::Register> assigned_;
  std::vector<sim::Register> free_;
};

/// For each of a block's ops, the results of those ops that are dead once it has run. A use in a
/// nested region, or of a view, counts as a use by the op that holds it, or of the view's offset.
std::vector<std::vector<sdk::Value>> deadAfterEach(const std::vector<sdk::Op> &ops);

} // namespace tenon::npu
