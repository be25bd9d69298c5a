// The costs and loop orders of kernels on a CPU. The native half, in native/, generates their code.
#pragma once

#include <tenon/sdk/Compiler.h>

namespace tenon::cpu {

/// Null if it has none.
inline const sdk::Intrinsic *findDotProduct(const sdk::Engine &engine) {
  for (const sdk::Intrinsic &intrinsic : engine.intrinsics)
    if (intrinsic.k > 1)
      return &intrinsic;
  return nullptr;
}

class Compiler : public sdk::Compiler {
public:
  static constexpr const char *kNativeLibrary = "tenon-cpu-native.so";

  explicit Compiler(sdk::Machine machine);

  sdk::Cost tileCost(const TenonTileWork &work) const override;
  sdk::Cost copyCost(const TenonCopyWork &work) const override;
  std::optional<double> watts() const override;

  sdk::ConstraintTree constraintTree(const std::vector<sdk::Statement> &statements) const override;
};

} // namespace tenon::cpu
