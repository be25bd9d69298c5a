// Prices the chip's work, and turns its ops into instructions. Several threads call it at once.
#pragma once

#include "MatMul.h"

namespace chip {

class Compiler : public sdk::Compiler {
public:
  using sdk::Compiler::Compiler;

  static constexpr const char *kDialect = tenon_embedded_dialect;
  static constexpr const char *kRules = tenon_embedded_rules;

  /// The functions that Rules.pdll declares.
  static std::vector<sdk::Callback> callbacks() {
    std::vector<sdk::Callback> all;
    all.push_back(sdk::constraint("IsMatrixProduct", matmul::accepts));
    return all;
  }

  /// The slower of computing and of moving the operands once.
  sdk::Cost groupCost(const TenonGroupWork &work) const override {
    constexpr double kOperationsPerNs = 2;
    const uint64_t operations = work.macs + work.simple_operations + work.slow_operations;
    return atFullPower(
        std::max(static_cast<double>(operations) / kOperationsPerNs,
                 static_cast<double>(work.bytes) / machine().memories[0].bytesPerNs));
  }
  std::optional<double> watts() const override { return 2; }

  sdk::Bytes emit(sdk::Op kernel) const override { return sdk::toBytes(translate(kernel)); }

private:
  static std::vector<Instruction> translate(sdk::Op kernel) {
    const sdk::Op op = kernel.region().ops().front();
    if (op.name() == "example.matmul")
      return {matmul::encode(op)};
    throw sdk::Error(TENON_ERROR_UNSUPPORTED, "no instruction does " + std::string(op.name()));
  }
};

} // namespace chip
