// The formulas that `tn-recognize-composites` knows. Each function starts from one op, and if that
// is the formula's, gives the formula's readers a composite. It leaves the old ops unused.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

/// Starts from the division by the sum.
void recognizeSoftmax(tn::MapOp op);

/// Layer and RMS normalization. Starts from the division by the deviation.
void recognizeNormalization(tn::MapOp op);

/// Starts from the `erf` or the `tanh`.
void recognizeGelu(tn::MapOp curve);

/// Starts from the product with the values. The softmax must be a composite.
void recognizeAttention(tn::ContractOp mixing);

} // namespace tenon::graph
