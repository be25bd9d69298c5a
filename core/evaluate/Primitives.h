// What each `tn` primitive computes. Private to the evaluator.
#pragma once

#include "core/evaluate/HostTensor.h"
#include "core/tn/Ops.h"

namespace tenon::primitives {

using Inputs = llvm::ArrayRef<HostTensor>;

// Movement.cpp
HostTensor evaluate(tn::BroadcastOp op, Inputs inputs);
HostTensor evaluate(tn::TransposeOp op, Inputs inputs);
HostTensor evaluate(tn::ReshapeOp op, Inputs inputs);
HostTensor evaluate(tn::SliceOp op, Inputs inputs);
HostTensor evaluate(tn::PadOp op, Inputs inputs);
HostTensor evaluate(tn::ConcatOp op, Inputs inputs);
HostTensor evaluate(tn::IotaOp op, Inputs inputs);
HostTensor evaluate(tn::GatherOp op, Inputs inputs);

// Arithmetic.cpp
HostTensor evaluate(tn::MapOp op, Inputs inputs);
HostTensor evaluate(tn::ReduceOp op, Inputs inputs);
HostTensor evaluate(tn::WindowOp op, Inputs inputs);
HostTensor evaluate(tn::ContractOp op, Inputs inputs);
HostTensor evaluate(tn::ConvolveOp op, Inputs inputs);
HostTensor evaluate(tn::ScanOp op, Inputs inputs);
HostTensor evaluate(tn::SortOp op, Inputs inputs);
HostTensor evaluate(tn::ScatterOp op, Inputs inputs);

/// The distance in elements between neighbours along each dimension of a row-major tensor.
inline llvm::SmallVector<int64_t> stridesOf(llvm::ArrayRef<int64_t> shape) {
  llvm::SmallVector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

} // namespace tenon::primitives
