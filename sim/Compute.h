#pragma once

#include "sim/Array.h"
#include "sim/Operand.h"

#include <array>
#include <span>

/// The values of the matrix and vector instructions. Each function takes its operands in the order
/// of `operandsOf`, and reads all its sources before it writes.
namespace tenon::sim {

/// By operand.
using Workspace = std::array<Staging, kMaxOperands>;

void compute(const Matmul &matmul, std::span<const Array> operands, Workspace &workspace);
void compute(const Map &map, std::span<const Array> operands, Workspace &workspace);
void compute(const Reduce &reduce, std::span<const Array> operands, Workspace &workspace);

} // namespace tenon::sim
