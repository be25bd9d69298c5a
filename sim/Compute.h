#pragma once

#include "sim/Array.h"

#include <array>
#include <span>

/// The values of the matrix and vector instructions. Each function reads its operands (in the order
/// of `operandsOf`), writes none of them, and leaves the result's elements in `Workspace::result`.
namespace tenon::sim {

/// An engine's own buffers.
struct Workspace {
  Buffer result;
  std::array<Buffer, 3> sources;
};

void compute(const Matmul &matmul, std::span<const Array> operands, Workspace &workspace);
void compute(const Fill &fill, std::span<const Array> operands, Workspace &workspace);
void compute(const Map &map, std::span<const Array> operands, Workspace &workspace);
void compute(const Reduce &reduce, std::span<const Array> operands, Workspace &workspace);

} // namespace tenon::sim
