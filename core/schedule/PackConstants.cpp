#include "core/evaluate/Folding.h"
#include "core/exec/Ops.h"
#include "core/schedule/Schedule.h"
#include "core/schedule/Scheduling.h"
#include "core/tn/Constants.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <cstring>

using namespace mlir;

namespace tenon {
namespace {

/// Lets a driver use the bytes in place, whatever its memory's alignment is likely to be.
constexpr size_t kPackedAlignment = 256;

/// How to gather one packed argument from its tensor.
struct Packing {
  unsigned argument;
  /// As `packedShape` gives it, with the distance in the tensor for a step along each dimension.
  SmallVector<int64_t> shape;
  SmallVector<int64_t> strides;
  int64_t offset;
  /// The extent of the lanes loop, at which the last panel turns to zeros.
  int64_t laneCount;

  bool operator==(const Packing &) const = default;
};

SmallVector<Packing, 1> packingsOf(ModuleOp kernel) {
  SmallVector<Packing, 1> packings;
  const func::FuncOp function = statementsOf(kernel);
  if (!function)
    return packings;
  for (const LoopNest &nest : loopNestsOf(function)) {
    const Schedule schedule = Schedule::of(nest);
    const unsigned lanes = schedule.lanes;
    for (const auto &[value, access] : nest.reads) {
      if (!access.isPacked)
        continue;
      SmallVector<int64_t> strides = {access.strides[lanes] * schedule.tiles[lanes]};
      for (const unsigned loop : loopsAcrossLanes(nest, schedule, access))
        strides.push_back(access.strides[loop]);
      strides.push_back(access.strides[lanes]);
      packings.push_back({*access.buffer, packedShape(nest, schedule, access), strides,
                          access.offset, nest.extents[lanes]});
    }
  }
  return packings;
}

ElementsAttr pack(tn::ConstantOp constant, const Packing &packing) {
  auto type = RankedTensorType::get(packing.shape, constant.getType().getElementType());
  const int64_t elementBytes = tn::elementBytes(type.getElementType());
  const AsmResourceBlob source = tn::constantBytes(constant);
  AsmResourceBlob packed = HeapAsmResourceBlob::allocate(tn::tensorBytes(type), kPackedAlignment);
  llvm::fill(packed.getMutableData(), 0);

  const int64_t width = packing.shape.back();
  const int64_t laneStride = packing.strides.back();
  const SmallVector<int64_t> rowBasis = computeStrides(ArrayRef(packing.shape).drop_back());
  for (const int64_t row : llvm::seq(type.getNumElements() / width)) {
    const SmallVector<int64_t> indices = delinearize(row, rowBasis);
    const int64_t start =
        packing.offset + linearize(indices, ArrayRef(packing.strides).drop_back());
    const int64_t lanes = std::min(width, packing.laneCount - indices.front() * width);
    const int64_t run = laneStride == 1 ? lanes : 1;
    for (int64_t lane = 0; lane < lanes; lane += run)
      std::memcpy(packed.getMutableData().data() + (row * width + lane) * elementBytes,
                  source.getData().data() + (start + lane * laneStride) * elementBytes,
                  run * elementBytes);
  }
  return tn::constantValue(type, std::move(packed));
}

} // namespace

void packConstants(func::FuncOp main) {
  DenseMap<StringAttr, SmallVector<Packing, 1>> packings;
  for (auto kernel : main->getParentOfType<ModuleOp>().getOps<ModuleOp>())
    packings[kernel.getSymNameAttr()] = packingsOf(kernel);

  // A weight that several launches read in the same way is packed once.
  DenseMap<Value, SmallVector<std::pair<Packing, Value>, 1>> packed;
  for (auto launch : main.getOps<exec::LaunchOp>()) {
    for (const Packing &packing : packings[launch.getKernelAttr().getAttr()]) {
      OpOperand &operand = launch->getOpOperand(packing.argument);
      auto constant = exec::storageOf(operand.get()).getDefiningOp<tn::ConstantOp>();
      auto &forms = packed[constant];
      auto *form = llvm::find_if(forms, [&](const auto &known) { return known.first == packing; });
      if (form == forms.end()) {
        ImplicitLocOpBuilder builder(constant.getLoc(), constant);
        form =
            &forms.emplace_back(packing, tn::ConstantOp::create(builder, pack(constant, packing)));
      }
      operand.set(form->second);
    }
  }
  // This frees the unpacked weights.
  foldConstants(main);
}

} // namespace tenon
