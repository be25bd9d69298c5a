#include "core/schedule/Dataflow.h"

#include "core/target/Types.h"
#include "core/tn/Ops.h"

#include <llvm/Support/FormatVariadic.h>

#include <deque>

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;
using Steps = SmallVector<Step, 0>;

/// One copy: the DMA engine that makes it, and the memory that it reaches.
struct Hop {
  unsigned engine;
  unsigned memory;
};

/// The fewest copies that lead from one memory to another, through scratchpads only.
std::optional<SmallVector<Hop>> findRoute(const sdk::Machine &machine, unsigned from, unsigned to) {
  std::map<unsigned, SmallVector<Hop>> routes = {{from, {}}};
  for (std::deque<unsigned> frontier = {from}; !frontier.empty(); frontier.pop_front()) {
    const unsigned memory = frontier.front();
    if (memory == to)
      return routes[memory];
    if (memory == kMainMemory && memory != from)
      continue;
    for (auto [index, engine] : llvm::enumerate(machine.engines)) {
      for (const sdk::Route &route : engine.routes) {
        if (route.from != memory || !routes.try_emplace(route.to, routes[memory]).second)
          continue;
        routes[route.to].push_back({static_cast<unsigned>(index), route.to});
        frontier.push_back(route.to);
      }
    }
  }
  return std::nullopt;
}

class DataflowBuilder {
public:
  DataflowBuilder(const LoopNest &nest, const sdk::Machine &machine)
      : nest_(nest), machine_(machine), location_(nest.root->getLoc()),
        vectorEngine_(machine.findEngine(TENON_ENGINE_VECTOR)) {}

  llvm::Expected<Dataflow> build() {
    if (const sdk::Engine *engine = matrixEngine())
      addMatrixProduct(*engine);
    else
      addVectorReduction();
    addStore();
    if (!refusal_.empty())
      return llvm::createStringError(refusal_);
    return std::move(dataflow_);
  }

private:
  unsigned innermostParallelLoop() const { return nest_.parallelCount - 1; }

  /// A product is a matrix product if a row of its result comes from a row of just one factor.
  const sdk::Engine *matrixEngine() const {
    if (!nest_.isContraction())
      return nullptr;
    auto [lhs, rhs] = *nest_.reduction->factors;
    const unsigned row = innermostParallelLoop();
    if (nest_.read(lhs).uses(row) == nest_.read(rhs).uses(row) || lhs.getType() != rhs.getType())
      return nullptr;
    for (const sdk::Engine &engine : machine_.engines) {
      const sdk::Intrinsic *intrinsic = engine.findIntrinsic(toElementType(lhs.getType()));
      if (engine.kind == TENON_ENGINE_MATRIX && intrinsic &&
          intrinsic->accumulatorType == toElementType(nest_.reduction->result.getType()))
        return &engine;
    }
    return nullptr;
  }

  void addMatrixProduct(const sdk::Engine &engine) {
    auto [lhs, rhs] = *nest_.reduction->factors;
    if (nest_.read(lhs).uses(innermostParallelLoop()))
      std::swap(lhs, rhs);
    auto onlyIn = [&](Value one, Value other) -> Loops {
      return llvm::filter_to_vector(nest_.parallelLoops(), [&](unsigned loop) {
        return nest_.read(one).uses(loop) && !nest_.read(other).uses(loop);
      });
    };
    auto join = [](const Loops &rows, const Loops &columns) {
      return llvm::to_vector_of<unsigned>(llvm::concat<const unsigned>(rows, columns));
    };
    const auto &[m, n, k] = dataflow_.matrix.emplace(
        Dataflow::MatrixLoops{onlyIn(lhs, rhs), onlyIn(rhs, lhs), nest_.reductionLoops()});
    setLayout(join(m, n));

    Steps &steps = dataflow_.reduction;
    const unsigned left = load(steps, lhs, join(m, k), engine.lhsMemory);
    const unsigned right = load(steps, rhs, join(k, n), engine.rhsMemory);
    const Value result = nest_.reduction->result;
    const unsigned product = addBuffer({engine.resultMemory, result.getType(), layout_});
    steps.push_back({Step::Kind::Contract, location_, indexOf(engine), {left, right}, product});
    values_[result] =
        result == nest_.stored ? product : move(dataflow_.epilogue, product, vectorMemory());
  }

  /// Tiles are laid out like the access that spans the most loops, so that its copies are long.
  void addVectorReduction() {
    Loops layout = llvm::to_vector(llvm::seq(nest_.loopCount()));
    if (nest_.reduction) {
      auto span = [](const Access &access) {
        return llvm::count_if(access.strides, [](int64_t stride) { return stride != 0; });
      };
      const Access *widest = &nest_.write;
      for (const Value value : nest_.expression(nest_.reduction->term))
        if (nest_.reads.contains(value) && span(nest_.read(value)) > span(*widest))
          widest = &nest_.read(value);
      auto distance = [&](unsigned loop) {
        return widest->uses(loop) ? std::abs(widest->strides[loop]) : INT64_MAX;
      };
      llvm::sort(layout, [&](unsigned a, unsigned b) {
        return distance(a) != distance(b) ? distance(a) > distance(b) : a < b;
      });
    }
    setLayout(layout);
    if (!nest_.reduction)
      return;

    const LoopNest::Reduction &reduction = *nest_.reduction;
    const Type type = reduction.result.getType();
    const unsigned total = addVectorBuffer(type, parallelLayout());
    const unsigned partial = addVectorBuffer(type, parallelLayout());
    addVectorStep(dataflow_.prologue, Step::Kind::Fill, {}, total).value = reduction.identity;

    Steps &steps = dataflow_.reduction;
    const unsigned terms = spread(steps, compute(steps, reduction.term), layout_);
    addVectorStep(steps, Step::Kind::Reduce, {terms}, partial).operation = reduction.combiner;
    addVectorStep(steps, Step::Kind::Map, {total, partial}, total).operation = reduction.combiner;
    values_[reduction.result] = total;
  }

  void addStore() {
    Steps &steps = dataflow_.epilogue;
    const unsigned result = spread(steps, compute(steps, nest_.stored), parallelLayout());
    dataflow_.buffers[move(steps, result, kMainMemory)].access = nest_.write;
  }

  /// Returns the buffer that holds `value`.
  unsigned compute(Steps &steps, Value value) {
    for (const Value part : nest_.expression(value))
      if (!values_.contains(part))
        values_.insert({part, computeFromOperands(steps, part)});
    return values_[value];
  }

  unsigned computeFromOperands(Steps &steps, Value value) {
    const Loops loops =
        llvm::filter_to_vector(layout_, [&](unsigned loop) { return nest_.varies(value, loop); });
    if (nest_.reads.contains(value))
      return load(steps, value, loops, vectorMemory());

    const unsigned target = addVectorBuffer(value.getType(), loops);
    if (const TypedAttr constant = nest_.constants.lookup(value)) {
      addVectorStep(dataflow_.setup, Step::Kind::Fill, {}, target).value = constant;
      return target;
    }
    auto map = value.getDefiningOp<tn::MapOp>();
    auto sources =
        llvm::map_to_vector(map.getInputs(), [&](Value input) { return values_[input]; });
    Step &step = addVectorStep(steps, Step::Kind::Map, sources, target);
    step.operation = map.getKind();
    step.location = map.getLoc();
    return target;
  }

  /// Repeats a buffer along those of `loops` that it lacks.
  unsigned spread(Steps &steps, unsigned source, const Loops &loops) {
    if (dataflow_.buffers[source].loops == loops)
      return source;
    const unsigned target = addVectorBuffer(dataflow_.buffers[source].element, loops);
    addVectorStep(steps, Step::Kind::Map, {source}, target);
    return target;
  }

  unsigned load(Steps &steps, Value value, const Loops &loops, unsigned memory) {
    const Access &access = nest_.read(value);
    if (!access.buffer || !access.indirections.empty())
      refuse("gathers and iotas cannot be lowered to tiles");
    return move(steps, addBuffer({kMainMemory, value.getType(), loops, access}), memory);
  }

  /// Returns a copy of `buffer` in `memory`.
  unsigned move(Steps &steps, unsigned buffer, unsigned memory) {
    const Dataflow::Buffer source = dataflow_.buffers[buffer];
    const std::optional<SmallVector<Hop>> route = findRoute(machine_, source.memory, memory);
    if (!route) {
      refuse(llvm::formatv("no copies lead from memory '{0}' to memory '{1}'",
                           machine_.memories[source.memory].name, machine_.memories[memory].name));
      return buffer;
    }
    for (const Hop &hop : *route) {
      const unsigned target = addBuffer({hop.memory, source.element, source.loops});
      steps.push_back({Step::Kind::Copy, location_, hop.engine, {buffer}, target});
      buffer = target;
    }
    return buffer;
  }

  Step &addVectorStep(Steps &steps, Step::Kind kind, ArrayRef<unsigned> sources, unsigned target) {
    const unsigned engine = vectorEngine_ ? indexOf(*vectorEngine_) : 0;
    return steps.emplace_back(Step{kind, location_, engine, to_vector<3>(sources), target});
  }

  unsigned addVectorBuffer(Type element, const Loops &loops) {
    return addBuffer({vectorMemory(), element, loops});
  }

  unsigned addBuffer(Dataflow::Buffer buffer) {
    dataflow_.buffers.push_back(std::move(buffer));
    return dataflow_.buffers.size() - 1;
  }

  unsigned vectorMemory() {
    if (!vectorEngine_)
      refuse("the machine has no vector engine");
    return vectorEngine_ ? vectorEngine_->resultMemory : kMainMemory;
  }

  void setLayout(const Loops &layout) {
    layout_ = layout;
    dataflow_.lanes = layout.back();
  }

  Loops parallelLayout() const {
    return llvm::filter_to_vector(layout_, [&](unsigned loop) { return nest_.isParallel(loop); });
  }

  unsigned indexOf(const sdk::Engine &engine) const { return &engine - machine_.engines.data(); }

  /// Keeps the first reason. Building goes on, and its result is discarded.
  void refuse(std::string reason) {
    if (refusal_.empty())
      refusal_ = std::move(reason);
  }

  const LoopNest &nest_;
  const sdk::Machine &machine_;
  Location location_;
  const sdk::Engine *vectorEngine_;
  Dataflow dataflow_;
  /// The order of loops in every buffer of the vector engine.
  Loops layout_;
  DenseMap<Value, unsigned> values_;
  std::string refusal_;
};

} // namespace

std::optional<SmallVector<uint64_t>> Dataflow::addresses(const sdk::Machine &machine,
                                                         ArrayRef<int64_t> tiles) const {
  SmallVector<uint64_t, 8> used(machine.memories.size(), 0);
  SmallVector<uint64_t> addresses(buffers.size(), 0);
  for (auto [buffer, address] : llvm::zip_equal(buffers, addresses)) {
    if (buffer.memory == kMainMemory)
      continue;
    const sdk::Memory &memory = machine.memories[buffer.memory];
    const uint64_t elementBytes = tn::elementBytes(buffer.element);
    address = llvm::alignTo(used[buffer.memory], std::max(memory.alignment, elementBytes));
    used[buffer.memory] = address + tileVolume(tiles, buffer.loops) * elementBytes;
    if (used[buffer.memory] > memory.size)
      return std::nullopt;
  }
  return addresses;
}

llvm::Expected<Dataflow> planDataflow(const LoopNest &nest, const sdk::Machine &machine) {
  return DataflowBuilder(nest, machine).build();
}

} // namespace tenon
