#include "core/exec/Ops.h"
#include "core/schedule/Schedule.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/WeightMemory.h"
#include "core/tn/Constants.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <cstring>

using namespace mlir;

namespace tenon {
namespace {

/// How to gather one packed argument from its tensor.
struct Packing {
  unsigned argument;
  /// As `packedShape` gives it, with the distance in the tensor for a step along each dimension.
  SmallVector<int64_t> shape;
  SmallVector<int64_t> strides;
  int64_t offset;
  /// The extent of the lanes loop, at which the last panel turns to zeros.
  int64_t laneCount;
  /// The dimension that counts the panels.
  size_t panels;
  /// The extent of the last loop, and how many of its terms lie side by side.
  int64_t lastExtent;
  int64_t depth;

  bool operator==(const Packing &) const = default;
};

Packing packingOf(const LoopNest &nest, const Tiling &tiling, const Access &access) {
  const Loops loops = loopsOf(nest, access);
  const SmallVector<int64_t> shape = packedShape(nest, tiling, access);
  SmallVector<int64_t> strides;
  for (const unsigned loop : loops)
    strides.push_back(access.strides[loop] * (loop == nest.lanes ? tiling.tiles[loop] : 1));
  strides.push_back(access.strides[nest.lanes]);
  return {.argument = cast<BlockArgument>(access.tensor).getArgNumber(),
          .shape = shape,
          .strides = strides,
          .offset = access.offset,
          .laneCount = nest.extents[nest.lanes],
          .panels = static_cast<size_t>(llvm::find(loops, nest.lanes) - loops.begin()),
          .lastExtent = tiling.depth > 1 ? nest.extents.back() : shape[loops.size() - 1],
          .depth = tiling.depth};
}

SmallVector<Packing, 1> packingsOf(ModuleOp kernel) {
  SmallVector<Packing, 1> packings;
  const func::FuncOp function = statementsOf(kernel);
  if (!function)
    return packings;
  for (const ScheduledChain &chain : scheduledChainsOf(function))
    for (const auto &[nest, schedule] : chain.nests)
      for (const auto &[value, access] : nest.reads)
        if (access.isPacked)
          packings.push_back(packingOf(nest, schedule.tiling, access));
  return packings;
}

/// Copies a weight into panels. It reads the weight from front to back, so that the pages behind it
/// can go.
class Packer {
public:
  Packer(const Packing &packing, int64_t elementBytes, ArrayRef<char> source, char *target)
      : packing_(packing), elementBytes_(elementBytes), source_(source), target_(target),
        targetStrides_(computeStrides(packing.shape)), trail_(source) {}

  void run() {
    auto outer = llvm::to_vector(llvm::seq(packing_.shape.size() - 1));
    llvm::sort(outer,
               [&](size_t a, size_t b) { return packing_.strides[a] > packing_.strides[b]; });
    copyRows(outer, packing_.offset, 0, 0);
  }

private:
  void copyRows(ArrayRef<size_t> dimensions, int64_t from, int64_t to, int64_t panel) {
    if (dimensions.empty())
      return copyRow(from, to, panel);
    const size_t dimension = dimensions.front();
    const bool isLast = dimension + 2 == packing_.shape.size();
    for (const int64_t index :
         llvm::seq(isLast ? packing_.lastExtent : packing_.shape[dimension])) {
      const int64_t term = isLast ? index % packing_.depth : 0;
      copyRows(dimensions.drop_front(), from + index * packing_.strides[dimension],
               to + (index - term) * targetStrides_[dimension] + term,
               dimension == packing_.panels ? index : panel);
    }
  }

  void copyRow(int64_t from, int64_t to, int64_t panel) {
    trail_.advanceTo(from * elementBytes_);
    const int64_t width = packing_.shape.back();
    const int64_t laneStride = packing_.strides.back();
    const int64_t lanes = std::min(width, packing_.laneCount - panel * width);
    const int64_t run = laneStride == 1 && packing_.depth == 1 ? lanes : 1;
    char *row = target_ + to * elementBytes_;
    // The first term of a dot product clears the rows of all.
    if (to % packing_.depth == 0)
      std::fill_n(row, width * packing_.depth * elementBytes_, 0);
    for (int64_t lane = 0; lane < lanes; lane += run)
      std::memcpy(row + lane * packing_.depth * elementBytes_,
                  &source_[(from + lane * laneStride) * elementBytes_], run * elementBytes_);
  }

  const Packing &packing_;
  int64_t elementBytes_;
  ArrayRef<char> source_;
  char *target_;
  SmallVector<int64_t> targetStrides_;
  PageTrail trail_;
};

Value pack(tn::ConstantOp constant, const Packing &packing) {
  auto type = RankedTensorType::get(packing.shape, constant.getType().getElementType());
  const AsmResourceBlob source = tn::constantBytes(constant);
  AsmResourceBlob packed = allocateWeight(tn::tensorBytes(type));
  Packer(packing, tn::elementBytes(type.getElementType()), source.getData(),
         packed.getMutableData().data())
      .run();
  ImplicitLocOpBuilder builder(constant.getLoc(), constant);
  return tn::ConstantOp::create(builder, tn::constantValue(type, std::move(packed)));
}

/// An operand of a launch, and how its kernel wants it.
using Read = std::pair<OpOperand *, const Packing *>;

/// A weight that several launches read in the same way is packed once.
void packForReads(tn::ConstantOp constant, ArrayRef<Read> reads) {
  SmallVector<std::pair<const Packing *, Value>> forms;
  for (auto [operand, packing] : reads) {
    auto *form = llvm::find_if(forms, [&](const auto &known) { return *known.first == *packing; });
    if (form == forms.end())
      form = &forms.emplace_back(packing, pack(constant, *packing));
    operand->set(form->second);
  }
}

} // namespace

void packConstants(func::FuncOp main) {
  auto model = main->getParentOfType<ModuleOp>();
  DenseMap<StringAttr, SmallVector<Packing, 1>> packings;
  for (auto kernel : model.getOps<ModuleOp>())
    packings[kernel.getSymNameAttr()] = packingsOf(kernel);

  llvm::MapVector<tn::ConstantOp, SmallVector<Read, 1>> reads;
  main.walk([&](exec::LaunchOp launch) {
    for (const Packing &packing : packings.at(launch.getKernelAttr().getAttr())) {
      OpOperand &operand = launch->getOpOperand(packing.argument);
      auto constant = exec::storageOf(operand.get()).getDefiningOp<tn::ConstantOp>();
      reads[constant].emplace_back(&operand, &packing);
    }
  });

  WeightMemory memory(model);
  for (auto &[constant, itsReads] : reads) {
    packForReads(constant, itsReads);
    memory.eraseIfUnused(constant);
  }
  memory.align();
}

} // namespace tenon
