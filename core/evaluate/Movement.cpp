// The primitives that move elements without reading them. Whole models' weights pass through these.
#include "core/evaluate/Primitives.h"
#include "core/tn/Constants.h"

#include <algorithm>
#include <cstring>
#include <numeric>

using namespace mlir;

namespace tenon::primitives {
namespace {

/// Where the elements of an index space lie in a tensor, counted in elements.
struct Layout {
  SmallVector<int64_t> strides;
  int64_t offset = 0;
};

/// One loop of a copy, with its steps in bytes.
struct CopyLoop {
  int64_t count;
  int64_t sourceStep;
  int64_t targetStep;
};

/// A constant `Width` makes each element one load and one store.
template <int64_t Width>
void runCopy(ArrayRef<CopyLoop> loops, const char *source, char *target) {
  auto [count, sourceStep, targetStep] = loops.front();
  if (loops.size() > 1) {
    for (int64_t i = 0; i < count; ++i)
      runCopy<Width>(loops.drop_front(), source + i * sourceStep, target + i * targetStep);
  } else if (sourceStep == Width && targetStep == Width) {
    std::memcpy(target, source, count * Width);
  } else {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(target + i * targetStep, source + i * sourceStep, Width);
  }
}

void copy(ArrayRef<int64_t> shape, const HostTensor &source, const Layout &from, HostTensor &target,
          const Layout &to) {
  if (llvm::is_contained(shape, 0))
    return;
  int64_t width = tn::elementBytes(source.type().getElementType());
  SmallVector<CopyLoop> loops = {{1, width, width}};
  for (auto [count, sourceStride, targetStride] : llvm::zip_equal(shape, from.strides, to.strides))
    if (count > 1)
      loops.push_back({count, sourceStride * width, targetStride * width});

  auto *run = width == 1   ? runCopy<1>
              : width == 2 ? runCopy<2>
              : width == 4 ? runCopy<4>
                           : runCopy<8>;
  run(loops, &source.bytes()[from.offset * width], &target.mutableBytes()[to.offset * width]);
}

int64_t offsetOf(ArrayRef<int64_t> position, ArrayRef<int64_t> strides) {
  return std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0});
}

HostTensor read(RankedTensorType type, const HostTensor &source, const Layout &from) {
  HostTensor result(type);
  copy(result.shape(), source, from, result, {stridesOf(result.shape())});
  return result;
}

void insert(const HostTensor &source, HostTensor &target, ArrayRef<int64_t> position) {
  SmallVector<int64_t> strides = stridesOf(target.shape());
  copy(source.shape(), source, {stridesOf(source.shape())}, target,
       {strides, offsetOf(position, strides)});
}

} // namespace

HostTensor evaluate(tn::BroadcastOp op, Inputs inputs) {
  ArrayRef<int64_t> shape = inputs[0].shape();
  Layout from{SmallVector<int64_t>(op.getType().getRank(), 0)};
  for (auto [axis, size, stride] : llvm::zip_equal(op.getDimensions(), shape, stridesOf(shape)))
    from.strides[axis] = size == 1 ? 0 : stride;
  return read(op.getType(), inputs[0], from);
}

HostTensor evaluate(tn::TransposeOp op, Inputs inputs) {
  SmallVector<int64_t> strides = stridesOf(inputs[0].shape());
  Layout from;
  for (int64_t axis : op.getPermutation())
    from.strides.push_back(strides[axis]);
  return read(op.getType(), inputs[0], from);
}

HostTensor evaluate(tn::ReshapeOp op, Inputs inputs) {
  return {op.getType(), inputs[0].bytes()};
}

HostTensor evaluate(tn::SliceOp op, Inputs inputs) {
  Layout from{stridesOf(inputs[0].shape())};
  from.offset = offsetOf(op.getStarts(), from.strides);
  for (auto [stride, step] : llvm::zip_equal(from.strides, op.getSteps()))
    stride *= step;
  return read(op.getType(), inputs[0], from);
}

HostTensor evaluate(tn::PadOp op, Inputs inputs) {
  RankedTensorType type = op.getType();
  HostTensor value(tn::scalarValue(op.getValue()));
  HostTensor result = read(type, value, {SmallVector<int64_t>(type.getRank(), 0)});
  insert(inputs[0], result, op.getLow());
  return result;
}

HostTensor evaluate(tn::ConcatOp op, Inputs inputs) {
  HostTensor result(op.getType());
  SmallVector<int64_t> position(op.getType().getRank(), 0);
  for (const HostTensor &input : inputs) {
    insert(input, result, position);
    position[op.getAxis()] += input.shape()[op.getAxis()];
  }
  return result;
}

HostTensor evaluate(tn::IotaOp op, Inputs /*inputs*/) {
  HostTensor result(op.getType());
  int64_t stride = stridesOf(result.shape())[op.getAxis()];
  int64_t size = result.shape()[op.getAxis()];
  for (int64_t index : llvm::seq(result.size()))
    result.set(index, index / stride % size);
  return result;
}

HostTensor evaluate(tn::GatherOp op, Inputs inputs) {
  const HostTensor &data = inputs[0];
  HostTensor result(op.getType());
  int64_t size = data.shape()[op.getAxis()];
  int64_t rowBytes =
      stridesOf(data.shape())[op.getAxis()] * tn::elementBytes(op.getType().getElementType());
  SmallVector<int64_t> rows = inputs[1].values<int64_t>();
  char *target = result.mutableBytes().data();
  for (int64_t outer :
       llvm::seq(ShapedType::getNumElements(data.shape().take_front(op.getAxis())))) {
    for (int64_t index : rows) {
      int64_t row = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size - 1);
      target = std::copy_n(data.bytes().data() + (outer * size + row) * rowBytes, rowBytes, target);
    }
  }
  return result;
}

} // namespace tenon::primitives
