#pragma once

#include <tenon/sdk/Compiler.h>
#include <tenon/sim/Energy.h>

namespace tenon::npu {

/// Takes over at the tile level: Rules.pdll rewrites a kernel's work to the ops of Dialect.irdl,
/// each of which is one instruction.
class Compiler : public sdk::Compiler {
public:
  explicit Compiler(sdk::Machine machine);

  static constexpr const char *kDialect = tenon_embedded_dialect;
  static constexpr const char *kRules = tenon_embedded_rules;
  static std::vector<sdk::Callback> callbacks();

  sdk::Cost groupCost(const TenonGroupWork &work) const override;
  sdk::Cost tileCost(const TenonTileWork &work) const override;
  sdk::Cost copyCost(const TenonCopyWork &work) const override;
  sdk::Cost launchCost() const override;

  sdk::ConstraintTree constraintTree(const std::vector<sdk::Statement> &statements) const override;

  std::vector<uint8_t> emit(sdk::Op kernel) const override;

private:
  // The constraints that Rules.pdll declares.
  sdk::Verdict areAddressable(const sdk::Arguments &views) const;
  sdk::Verdict matrixEngineHas(const sdk::Arguments &views) const;
  sdk::Verdict vectorEngineHas(const sdk::Arguments &arguments) const;

  sdk::Cost toCost(sim::Timing timing, const sim::Energy &energy) const;

  sim::Chip chip_;
};

} // namespace tenon::npu
