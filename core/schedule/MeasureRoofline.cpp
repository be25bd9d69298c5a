#include "core/evaluate/Folding.h"
#include "core/exec/Ops.h"
#include "core/schedule/Chain.h"
#include "core/schedule/Scheduling.h"
#include "core/target/Types.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/BitVector.h>

#include <cmath>

using namespace mlir;

namespace tenon {
namespace {

/// The best rate of any engine on all cores, in operations a nanosecond; 0 if none has the type.
double peakRate(const sdk::Machine &machine, Type type) {
  double rate = 0;
  for (const sdk::Engine &engine : machine.engines)
    if (const sdk::Intrinsic *intrinsic = engine.findIntrinsic(toElementType(type)))
      rate = std::max(rate, intrinsic->operationsPerNs * machine.cores);
  return rate;
}

/// Of a table, a gather reads only the rows that it picks.
int64_t elementsRead(const LoopNest &nest, Value value) {
  const Access &access = nest.read(value);
  if (access.indirections.empty())
    return elementsTouched(access, nest.extents);
  const Loops loops = llvm::filter_to_vector(
      llvm::seq(nest.loopCount()), [&](unsigned loop) { return nest.varies(value, loop); });
  return tileVolume(nest.extents, loops);
}

/// The elements that a read reaches from `first`, by a stride and a size for each dimension.
struct Footprint {
  using Dimension = std::pair<int64_t, int64_t>;

  int64_t first = 0;
  /// The strides are positive, and the largest comes first.
  SmallVector<Dimension> dimensions;

  Footprint(const Access &access, ArrayRef<int64_t> sizes) : first(access.offset) {
    for (auto [stride, size] : llvm::zip_equal(access.strides, sizes)) {
      first += std::min<int64_t>(stride, 0) * (size - 1);
      if (stride != 0)
        dimensions.emplace_back(std::abs(stride), size);
    }
    llvm::sort(dimensions, std::greater());
  }
};

void mark(BitVector &elements, int64_t first, ArrayRef<Footprint::Dimension> dimensions) {
  const auto [stride, size] = dimensions.empty() ? Footprint::Dimension(1, 1) : dimensions.front();
  if (dimensions.size() <= 1 && stride == 1) {
    elements.set(first, first + size);
    return;
  }
  for (const int64_t index : llvm::seq(size))
    mark(elements, first + index * stride, dimensions.drop_front());
}

/// The elements of one tensor that must cross to or from main memory.
class Traffic {
public:
  void addAtLeast(int64_t elements) { least_ = std::max(least_, elements); }

  void addRead(const LoopNest &nest, Value value) {
    addAtLeast(elementsRead(nest, value));
    const Access &access = nest.read(value);
    if (access.indirections.empty() && access.borders.empty())
      footprints_.emplace_back(access, nest.extents);
  }

  /// An element that several reads share counts once.
  int64_t countOutOf(int64_t total) const {
    if (least_ >= total || footprints_.size() < 2 || !llvm::isInt<32>(total))
      return std::min(least_, total);
    BitVector elements(total);
    for (const Footprint &footprint : footprints_)
      mark(elements, footprint.first, footprint.dimensions);
    return std::max<int64_t>(least_, elements.count());
  }

private:
  int64_t least_ = 0;
  SmallVector<Footprint, 1> footprints_;
};

class Roofline {
public:
  explicit Roofline(const sdk::Machine &machine) : machine_(machine) {}

  void addNest(exec::LaunchOp launch, const LoopNest &nest) {
    if (nest.isContraction())
      if (const double rate = peakRate(machine_, nest.reduction->factors->front().getType()))
        computeNs_ += static_cast<double>(llvm::product_of(nest.extents)) / rate;

    for (const auto &[value, access] : nest.reads) {
      auto argument = dyn_cast_if_present<BlockArgument>(access.tensor);
      if (!argument)
        continue;
      const Value tensor = exec::storageOf(launch.getInputs()[argument.getArgNumber()]);
      if (!tensor.getDefiningOp<exec::LaunchOp>())
        traffic_[tensor].addRead(nest, value);
    }
  }

  void addOutput(Value tensor) {
    traffic_[tensor].addAtLeast(cast<ShapedType>(tensor.getType()).getNumElements());
  }

  int64_t cycles() const {
    const double memoryNs = static_cast<double>(bytes()) / machine_.memories.front().bytesPerNs;
    return static_cast<int64_t>(std::ceil(std::max(computeNs_, memoryNs) * machine_.clockGhz));
  }

private:
  /// Of tied weights, only the one that is read the most counts.
  int64_t bytes() const {
    int64_t untied = 0;
    DenseMap<Attribute, int64_t> tied;
    for (const auto &[tensor, traffic] : traffic_) {
      auto type = cast<ShapedType>(tensor.getType());
      const int64_t size =
          traffic.countOutOf(type.getNumElements()) * tn::elementBytes(type.getElementType());
      auto constant = tensor.getDefiningOp<tn::ConstantOp>();
      if (const Attribute tie = constant ? constant->getAttr(kTiedAttr) : Attribute())
        tied[tie] = std::max(tied[tie], size);
      else
        untied += size;
    }
    return untied + llvm::sum_of(llvm::make_second_range(tied));
  }

  const sdk::Machine &machine_;
  double computeNs_ = 0;
  DenseMap<Value, Traffic> traffic_;
};

bool leavesDevice(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    return isa<tn::ReshapeOp>(user) ? leavesDevice(user->getResult(0)) : !isa<exec::LaunchOp>(user);
  });
}

} // namespace

void measureRoofline(func::FuncOp main, const Backends &backends) {
  std::vector<Roofline> rooflines;
  for (const unsigned device : llvm::seq(backends.size()))
    rooflines.emplace_back(backends[device].machine());

  auto model = main->getParentOfType<ModuleOp>();
  const SymbolTable kernels(model);
  main.walk([&](exec::LaunchOp launch) {
    auto kernel = kernels.lookup<ModuleOp>(launch.getKernel());
    Roofline &roofline = rooflines[exec::deviceOf(kernel)];
    if (const func::FuncOp function = statementsOf(kernel))
      for (const Chain &chain : chainsOf(groupsOf(function)))
        for (const LoopNest &nest : chain)
          roofline.addNest(launch, nest);
    for (const Value result : llvm::make_filter_range(launch.getOutputs(), leavesDevice))
      roofline.addOutput(result);
  });
  auto cycles = llvm::map_to_vector(rooflines, [](const Roofline &line) { return line.cycles(); });
  model->setAttr(exec::kRooflineAttr, DenseI64ArrayAttr::get(main.getContext(), cycles));
}

} // namespace tenon
