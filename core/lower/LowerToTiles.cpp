#include "core/lower/Lower.h"
#include "core/lower/TileLoops.h"
#include "core/schedule/Dataflow.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;

tile::ViewType flatViewType(int64_t size, Type element, unsigned memory) {
  return tile::ViewType::get(element.getContext(), {size}, element, {1}, memory);
}

tn::ReduceKind reductionBy(tn::MapKind combiner) {
  using enum tn::ReduceKind;
  constexpr std::array kKinds = {Sum, Product, Max, Min};
  return *std::ranges::find(kKinds, combiner, tn::combinerOf);
}

/// Emits a nest's dataflow for each of its tiles.
class TileEmitter {
public:
  TileEmitter(ImplicitLocOpBuilder &builder, const LoopNest &nest, const Dataflow &dataflow)
      : builder_(builder), nest_(nest), dataflow_(dataflow), schedule_(Schedule::of(nest)),
        loops_(builder, nest, schedule_) {}

  LogicalResult emit(const sdk::Machine &machine, ValueRange arguments) {
    const auto addresses = dataflow_.addresses(machine, schedule_.tiles);
    if (!addresses)
      return emitError(nest_.root->getLoc(), "the schedule's tiles do not fit the scratchpads");
    for (auto [buffer, address] : llvm::zip_equal(dataflow_.buffers, *addresses))
      storage_.push_back(buffer.access ? arguments[*buffer.access->buffer]
                                       : allocate(buffer, address));

    emitSteps(dataflow_.setup, {});
    const Value core = tile::CoreIdOp::create(builder_, builder_.getIndexType());
    loops_.forEachTile(core, loops_.constant(machine.cores), [&](const Tile &tile) {
      emitSteps(dataflow_.prologue, tile);
      loops_.forEachStep(tile, {}, [&](const Tile &step, ValueRange) {
        emitSteps(dataflow_.reduction, step);
        return Values();
      });
      emitSteps(dataflow_.epilogue, tile);
    });
    return success();
  }

private:
  Value allocate(const Dataflow::Buffer &buffer, uint64_t address) {
    const int64_t size = tileVolume(schedule_.tiles, buffer.loops);
    return tile::AllocOp::create(builder_, flatViewType(size, buffer.element, buffer.memory),
                                 address);
  }

  void emitSteps(ArrayRef<Step> steps, const Tile &tile) {
    const Location outer = builder_.getLoc();
    for (const Step &step : steps) {
      builder_.setLoc(step.location);
      emitStep(step, tile);
    }
    builder_.setLoc(outer);
  }

  void emitStep(const Step &step, const Tile &tile) {
    if (step.kind == Step::Kind::Contract)
      return emitContract(step, tile);

    const unsigned domain = step.kind == Step::Kind::Reduce ? step.sources.front() : step.target;
    const Loops loops = llvm::filter_to_vector(dataflow_.buffers[domain].loops,
                                               [&](unsigned loop) { return tile.sizes[loop] > 1; });
    const SmallVector<Value> sources = llvm::map_to_vector(
        step.sources, [&](unsigned source) { return view(source, tile, loops, /*repeats=*/true); });
    const Value target = view(step.target, tile, loops, /*repeats=*/false);

    if (step.kind == Step::Kind::Copy)
      tile::CopyOp::create(builder_, sources.front(), target, step.engine);
    else if (step.kind == Step::Kind::Fill)
      tile::FillOp::create(builder_, target, step.value, step.engine);
    else if (step.kind == Step::Kind::Map)
      tile::MapOp::create(builder_, stringifyEnum(step.operation), sources, target, step.engine);
    else
      tile::ReduceOp::create(builder_, stringifyEnum(reductionBy(step.operation)), sources.front(),
                             target, step.engine);
  }

  /// The first step of a reduction overwrites the accumulator, and the others add to it.
  void emitContract(const Step &step, const Tile &tile) {
    const Dataflow::MatrixLoops &loops = *dataflow_.matrix;
    const int64_t m = tileVolume(tile.sizes, loops.m);
    const int64_t n = tileVolume(tile.sizes, loops.n);
    const int64_t k = tileVolume(tile.sizes, loops.k);
    const Value zero = loops_.constant(0);
    const Value lhs = createView(step.sources[0], zero, {m, k}, {k, 1});
    const Value rhs = createView(step.sources[1], zero, {k, n}, {n, 1});
    const Value target = createView(step.target, zero, {m, n}, {n, 1});
    auto contract = [&](OpBuilder builder, bool accumulate) {
      tile::ContractOp::create(builder, step.location, lhs, rhs, target, accumulate, step.engine);
    };

    const Value progress = loops_.progressOf(tile);
    if (const std::optional<int64_t> known = getConstantIntValue(progress))
      return contract(builder_, /*accumulate=*/*known != 0);
    const Value isFirst = arith::CmpIOp::create(builder_, arith::CmpIPredicate::eq, progress, zero);
    auto branch = scf::IfOp::create(builder_, isFirst, /*withElseRegion=*/true);
    contract(branch.getThenBodyBuilder(), /*accumulate=*/false);
    contract(branch.getElseBodyBuilder(), /*accumulate=*/true);
  }

  /// Views a buffer along `loops`. Along one that it lacks, it `repeats` or else has size 1.
  Value view(unsigned index, const Tile &tile, const Loops &loops, bool repeats) {
    const Dataflow::Buffer &buffer = dataflow_.buffers[index];
    Value offset = loops_.constant(0);
    SmallVector<int64_t> loopStrides(nest_.loopCount(), 0);
    if (buffer.access) {
      const TiledAccess access = tiledAccess(nest_, schedule_, *buffer.access);
      offset = loops_.offsetOf(access, tile);
      loopStrides = access.strides;
    } else {
      for (auto [position, loop] : llvm::enumerate(buffer.loops))
        loopStrides[loop] = tileVolume(tile.sizes, ArrayRef(buffer.loops).drop_front(position + 1));
    }
    if (loops.empty())
      return createView(index, offset, {1}, {1});

    SmallVector<int64_t> shape;
    SmallVector<int64_t> strides;
    for (const unsigned loop : loops) {
      shape.push_back(repeats || llvm::is_contained(buffer.loops, loop) ? tile.sizes[loop] : 1);
      strides.push_back(loopStrides[loop]);
    }
    return createView(index, offset, shape, strides);
  }

  Value createView(unsigned index, Value offset, ArrayRef<int64_t> shape,
                   ArrayRef<int64_t> strides) {
    const Dataflow::Buffer &buffer = dataflow_.buffers[index];
    auto type = builder_.getType<tile::ViewType>(shape, buffer.element, strides, buffer.memory);
    return tile::ViewOp::create(builder_, type, storage_[index], offset);
  }

  ImplicitLocOpBuilder &builder_;
  const LoopNest &nest_;
  const Dataflow &dataflow_;
  Schedule schedule_;
  TileLoops loops_;
  /// For each of the dataflow's buffers, a kernel argument or a `tile.alloc`.
  SmallVector<Value> storage_;
};

} // namespace

FailureOr<tile::KernelOp> lowerToTiles(func::FuncOp statements, const sdk::Machine &machine) {
  ImplicitLocOpBuilder builder(statements.getLoc(), statements);
  auto kernel = tile::KernelOp::create(builder);
  Block *body = builder.createBlock(&kernel.getBodyRegion());
  for (auto [type, size] : llvm::zip_equal(bufferTypesOf(statements), bufferSizesOf(statements)))
    body->addArgument(flatViewType(size, type.getElementType(), kMainMemory), builder.getLoc());

  for (const LoopNest &nest : loopNestsOf(statements)) {
    llvm::Expected<Dataflow> dataflow = planDataflow(nest, machine);
    if (!dataflow)
      return emitError(nest.root->getLoc()) << toString(dataflow.takeError());
    if (failed(TileEmitter(builder, nest, *dataflow).emit(machine, body->getArguments())))
      return failure();
  }
  return kernel;
}

} // namespace tenon
