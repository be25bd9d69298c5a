#include "core/lower/Lower.h"
#include "core/lower/PlanEmitter.h"
#include "core/lower/StepEmitter.h"

#include <set>

using namespace mlir;

namespace tenon {
namespace {

using Engines = std::set<unsigned>;

/// Holds each of `engines` until all have finished their earlier work.
void emitBarrier(ImplicitLocOpBuilder &builder, const Engines &engines) {
  const unsigned hub = *engines.begin();
  for (const unsigned engine : llvm::drop_begin(engines))
    emitPair(builder, engine, hub, /*event=*/0);
  for (const unsigned engine : llvm::drop_begin(engines))
    emitPair(builder, hub, engine, /*event=*/0);
}

/// Emits one chain after another. Each nest has all of the scratchpads to itself, but for the part
/// that its chain has reserved.
class ChainEmitter {
public:
  ChainEmitter(ImplicitLocOpBuilder &builder, const sdk::Machine &machine, Buffers &buffers)
      : builder_(builder), machine_(machine), buffers_(buffers), indices_(builder) {}

  LogicalResult emit(const ScheduledChain &chain) {
    dataflows_.clear();
    for (const auto &[nest, schedule] : chain.nests) {
      llvm::Expected<Dataflow> dataflow = planDataflow(nest, machine_, *schedule.staging);
      if (!dataflow)
        return emitError(nest.location()) << toString(dataflow.takeError());
      if (TilePlan(nest, *dataflow, machine_, schedule.tiling, *schedule.staging)
              .overflowingMemory())
        return emitError(nest.location(), "the schedule's tiles do not fit the scratchpads");
      for (const Dataflow::Step &step : dataflow->steps)
        engines_.insert(step.engine);
      dataflows_.push_back(std::move(*dataflow));
    }
    onCores(chain.cores, [&](Value core) {
      if (chain.blocking)
        emitBlocks(chain, core);
      else
        emitNests(chain.nests, core, {}, followsAnother(chain.cores));
    });
    ranges_.push_back(chain.cores);
    return success();
  }

private:
  bool followsAnother(CoreRange cores) const {
    return llvm::any_of(ranges_, [&](CoreRange earlier) {
      return earlier.first < cores.end() && cores.first < earlier.end();
    });
  }

  /// `body` gets the core's number within the range.
  void onCores(CoreRange cores, function_ref<void(Value)> body) {
    const Value zero = indices_.constant(0);
    if (machine_.cores == 1)
      return body(zero);
    const Value core = tile::CoreIdOp::create(builder_, builder_.getIndexType());
    if (cores.count == machine_.cores)
      return body(core);
    const Value first = indices_.constant(cores.first);
    if (cores.count == 1)
      return indices_.ifEqual(core, first, [&] { body(zero); });
    const Value shifted = indices_.add(core, indices_.constant(cores.count - cores.first));
    indices_.ifEqual(indices_.div(shifted, cores.count), indices_.constant(1),
                     [&] { body(indices_.sub(core, first)); });
  }

  void emitBlocks(const ScheduledChain &chain, Value core) {
    for (const auto &[tensor, local] : chain.locals.tensors) {
      if (local.isSpilled)
        continue;
      const Type type = flatViewType(llvm::product_of(local.shape), getElementTypeOrSelf(tensor),
                                     *localMemoryOf(machine_));
      buffers_.addLocal(tensor, tile::AllocOp::create(builder_, type, local.address));
    }
    const Blocking &blocking = *chain.blocking;
    const auto counts = llvm::map_to_vector(llvm::seq(blocking.depth()),
                                            [&](unsigned row) { return blocking.blockCount(row); });
    const bool waits = followsAnother(chain.cores) || blocking.blockCount() > chain.cores.count;
    const auto [begin, end] = indices_.evenShare(blocking.blockCount(), core, chain.cores.count);
    indices_.loop(begin, end, [&](Value number) {
      SmallVector<Value> block = indices_.delinearize(number, counts);
      // Each core has its own part of a scratch buffer.
      block.push_back(core);
      auto emitBlock = [&](ArrayRef<ScheduledNest> nests) {
        emitNests(nests, indices_.constant(0), block, waits);
      };
      const std::optional<unsigned> row = blocking.unevenRow();
      if (!row)
        return emitBlock(chain.nests);
      indices_.ifEqual(
          block[*row], indices_.constant(counts[*row] - 1),
          [&] {
            emitBlock(
                llvm::map_to_vector<1>(chain.nests, std::mem_fn(&ScheduledNest::inShortBlock)));
          },
          [&] { emitBlock(chain.nests); });
    });
  }

  void emitNests(ArrayRef<ScheduledNest> nests, Value core, ValueRange block, bool waits) {
    for (auto [scheduled, dataflow] : llvm::zip_equal(nests, dataflows_)) {
      const auto &[nest, schedule] = scheduled;
      builder_.setLoc(nest.location());
      if (std::exchange(waits, true))
        emitBarrier(builder_, engines_);
      const TilePlan plan(nest, dataflow, machine_, schedule.tiling, *schedule.staging);
      emitPlan(builder_, plan, buffers_, core, block);
    }
  }

  ImplicitLocOpBuilder &builder_;
  const sdk::Machine &machine_;
  Buffers &buffers_;
  TileIndices indices_;
  /// For each nest of the current chain.
  std::vector<Dataflow> dataflows_;
  /// Those of the chains so far.
  Engines engines_;
  SmallVector<CoreRange> ranges_;
};

} // namespace

FailureOr<tile::KernelOp> lowerToTiles(func::FuncOp statements, const sdk::Machine &machine) {
  const SmallVector<ScheduledChain, 1> chains = scheduledChainsOf(statements);
  ImplicitLocOpBuilder builder(statements.getLoc(), statements);
  auto kernel = tile::KernelOp::create(builder, /*workgroups=*/nullptr, /*inputs=*/nullptr);
  Block *body = builder.createBlock(&kernel.getBodyRegion());
  for (const ShapedType type : bufferTypesOf(statements, chains))
    body->addArgument(flatViewType(type.getNumElements(), type.getElementType(), kMainMemory),
                      builder.getLoc());

  Buffers buffers(statements, chains, body->getArguments());
  ChainEmitter emitter(builder, machine, buffers);
  for (const ScheduledChain &chain : chains)
    if (failed(emitter.emit(chain)))
      return failure();
  hoistIndices(kernel);
  return kernel;
}

} // namespace tenon
