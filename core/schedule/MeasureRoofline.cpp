#include "core/exec/Ops.h"
#include "core/schedule/LoopNest.h"
#include "core/schedule/Scheduling.h"
#include "core/target/Types.h"
#include "core/tn/Ops.h"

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

class Roofline {
public:
  explicit Roofline(const sdk::Machine &machine) : machine_(machine) {}

  void addNest(exec::LaunchOp launch, const LoopNest &nest) {
    if (nest.isContraction())
      if (const double rate = peakRate(machine_, nest.reduction->factors->front().getType()))
        computeNs_ += static_cast<double>(llvm::product_of(nest.extents)) / rate;

    for (const auto &[value, access] : nest.reads) {
      if (!access.buffer)
        continue;
      const Value tensor = exec::storageOf(launch.getInputs()[*access.buffer]);
      if (!tensor.getDefiningOp<exec::LaunchOp>())
        addTraffic(tensor, elementsRead(nest, value));
    }
  }

  /// Several reads of one tensor count as the largest of them.
  void addTraffic(Value tensor, int64_t elements) {
    auto type = cast<ShapedType>(tensor.getType());
    const int64_t bytes =
        std::min(elements, type.getNumElements()) * tn::elementBytes(type.getElementType());
    traffic_[tensor] = std::max(traffic_[tensor], bytes);
  }

  int64_t cycles() const {
    const auto bytes = static_cast<double>(llvm::sum_of(llvm::make_second_range(traffic_)));
    const double memoryNs = bytes / machine_.memories.front().bytesPerNs;
    return static_cast<int64_t>(std::ceil(std::max(computeNs_, memoryNs) * machine_.clockGhz));
  }

private:
  const sdk::Machine &machine_;
  double computeNs_ = 0;
  DenseMap<Value, int64_t> traffic_;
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
      for (const LoopNest &nest : loopNestsOf(function))
        roofline.addNest(launch, nest);
    for (const Value result : llvm::make_filter_range(launch.getOutputs(), leavesDevice))
      roofline.addTraffic(result, cast<ShapedType>(result.getType()).getNumElements());
  });
  auto cycles = llvm::map_to_vector(rooflines, [](const Roofline &line) { return line.cycles(); });
  model->setAttr(exec::kRooflineAttr, DenseI64ArrayAttr::get(main.getContext(), cycles));
}

} // namespace tenon
