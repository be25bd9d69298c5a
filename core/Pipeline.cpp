#include "core/Pipeline.h"

#include "core/Numerics.h"
#include "core/Verifiers.h"
#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/graph/Passes.h"
#include "core/graph/SimplifyOpened.h"
#include "core/legalize/Passes.h"
#include "core/lower/Lower.h"
#include "core/place/Place.h"
#include "core/plan/Plan.h"
#include "core/schedule/Scheduling.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace tenon {
namespace {

/// A pass over a module, the model's or a kernel's, that calls one function.
class FunctionPass : public PassWrapper<FunctionPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FunctionPass)

  FunctionPass(StringRef name, std::function<LogicalResult(ModuleOp)> run)
      : name_(name), run_(std::move(run)) {}

  StringRef getName() const override { return name_; }

  void runOnOperation() override {
    if (failed(run_(getOperation())))
      signalPassFailure();
  }

private:
  StringRef name_;
  std::function<LogicalResult(ModuleOp)> run_;
};

/// Runs `step(main, arguments...)`, which need not return anything if it cannot fail.
template <typename Step, typename... Arguments>
void addOnModel(OpPassManager &passes, StringRef name, Step step, const Arguments &...arguments) {
  passes.addPass(std::make_unique<FunctionPass>(name, [step, &arguments...](ModuleOp model) {
    const func::FuncOp main = findMain(model);
    if (!main)
      return failure();
    if constexpr (std::is_void_v<decltype(step(main, arguments...))>) {
      step(main, arguments...);
      return success();
    } else {
      return step(main, arguments...);
    }
  }));
}

/// Runs `step(kernel, device)` on all kernels in parallel.
void addOnKernels(OpPassManager &passes, StringRef name,
                  const std::function<LogicalResult(ModuleOp, unsigned)> &step) {
  passes.addNestedPass<ModuleOp>(std::make_unique<FunctionPass>(
      name, [step](ModuleOp kernel) { return step(kernel, exec::deviceOf(kernel)); }));
}

void buildGraph(OpPassManager &passes, const PipelineSettings &settings) {
  addOnModel(passes, "verify-graph", verifyGraph);
  buildGraphPipeline(passes, graphOptionsFor(settings));
  addOnModel(passes, "check-floats", checkFloats, settings);
}

void buildPlace(OpPassManager &passes, const PipelineSettings &settings) {
  addOnModel(passes, "verify-graph", verifyGraph);
  addOnModel(passes, "place-nodes", placeNodes, settings.backends, settings.schedulers,
             settings.wishes);
  addOnModel(passes, "simplify-opened", simplifyOpened);
}

void buildFuse(OpPassManager &passes, const PipelineSettings &settings) {
  addOnModel(passes, "verify-placement", verifyPlacement, settings.backends);
  addOnModel(passes, "form-kernels", formKernels, settings.fusion, settings.schedulers);
  addOnModel(passes, "mark-updates", markUpdates);
}

void buildSchedule(OpPassManager &passes, const PipelineSettings &settings) {
  addOnModel(passes, "verify-launches", verifyLaunches, settings.backends);
  addOnModel(passes, "measure-roofline", measureRoofline, settings.backends);
  addOnModel(passes, "encode-constants", encodeConstants, settings.backends);
  addOnKernels(passes, "schedule-kernel", [&settings](ModuleOp kernel, unsigned device) {
    return scheduleKernel(kernel, settings.schedulers[device], settings.search);
  });
  addOnModel(passes, "predict-run", predictRun, settings.schedulers);
  addOnModel(passes, "add-scratch", addScratch);
  addOnModel(passes, "pack-constants", packConstants);
}

/// The cache comes after scheduling, since a cached kernel still needs its constants packed.
void buildLower(OpPassManager &passes, const PipelineSettings &settings) {
  addOnModel(passes, "verify-launches", verifyLaunches, settings.backends);
  if (settings.cache)
    passes.addNestedPass<ModuleOp>(createLoadCachedKernelsPass(settings.backends, *settings.cache));
  addOnKernels(passes, "lower-kernel", [&settings](ModuleOp kernel, unsigned device) {
    return lowerKernel(kernel, settings.backends[device]);
  });
}

void buildLegalize(OpPassManager &passes, const PipelineSettings &settings) {
  passes.addNestedPass<ModuleOp>(createLegalizePass(settings.backends));
}

void buildEmit(OpPassManager &passes, const PipelineSettings &settings) {
  const KernelCache *cache = settings.cache ? &*settings.cache : nullptr;
  passes.addNestedPass<ModuleOp>(createEmitPass(settings.backends, cache));
}

void buildPlan(OpPassManager &passes, const PipelineSettings &settings) {
  addOnModel(passes, "verify-launches", verifyLaunches, settings.backends);
  addOnModel(passes, "insert-copies", insertCopies);
  addOnModel(passes, "plan-memory", planMemory, settings.backends);
}

constexpr std::array kStages = {
    Stage{"graph", "Fold constants and simplify the graph", buildGraph},
    Stage{"place", "Give each node a device, and insert transfers", buildPlace},
    Stage{"fuse", "Lower to linalg, fuse, and outline kernels", buildFuse},
    Stage{"schedule", "Choose loop orders and tile sizes, and pack constants", buildSchedule},
    Stage{"lower", "Lower kernels to tiles or to vector loops", buildLower},
    Stage{"legalize", "Rewrite kernels by their plugin's rules and passes", buildLegalize},
    Stage{"emit", "Have each plugin encode its kernels", buildEmit},
    Stage{"plan", "Give tensors their places in each device's arena", buildPlan},
};

} // namespace

LogicalResult PipelineSettings::load(MLIRContext &context, const hal::CompileRequest &request) {
  fusion = request.fusion;
  search = request.search;
  precision = request.precision;

  std::vector<hal::Target> all = request.targets;
  wishes = {.requestedCount = static_cast<unsigned>(all.size()),
            .objective = request.objective,
            .fusion = fusion};
  wishes.hasFallback = request.fallback && llvm::none_of(all, [&](const hal::Target &target) {
                         return target.plugin == request.fallback->plugin;
                       });
  if (wishes.hasFallback)
    all.push_back(*request.fallback);
  for (const auto &[pattern, target] : request.pins) {
    if (!llvm::is_contained(all, target))
      all.push_back(target);
    wishes.pins.push_back({pattern, static_cast<unsigned>(llvm::find(all, target) - all.begin())});
  }

  FailureOr<Backends> loaded = Backends::load(&context, all);
  if (failed(loaded))
    return failure();
  backends = std::move(*loaded);
  for (const unsigned device : llvm::seq(backends.size()))
    schedulers.emplace_back(backends[device], fusion, request.isInfluenced);
  return success();
}

ArrayRef<Stage> pipelineStages() {
  return kStages;
}

void loadCoreDialects(MLIRContext &context) {
  context.loadDialect<tn::TnDialect, tile::TileDialect, exec::ExecDialect, affine::AffineDialect,
                      arith::ArithDialect, func::FuncDialect, gpu::GPUDialect,
                      linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect,
                      scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
}

OpPrintingFlags dumpFlags() {
  return OpPrintingFlags().elideLargeResourceString(0);
}

} // namespace tenon
