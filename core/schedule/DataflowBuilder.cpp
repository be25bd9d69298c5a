#include "core/schedule/DataflowBuilder.h"

#include <llvm/Support/FormatVariadic.h>

#include <numeric>

using namespace mlir;

namespace tenon {
namespace {

using Buffer = Dataflow::Buffer;
using Step = Dataflow::Step;

Window windowAlong(const Access &access, const Loops &loops) {
  Window window{.steps = SmallVector<int64_t>(access.strides.size(), 0)};
  for (const unsigned loop : loops)
    window.stride = std::gcd(window.stride, access.strides[loop]);
  for (const unsigned loop : loops)
    window.steps[loop] = access.strides[loop] / window.stride;
  return window;
}

/// The padded dimensions of an access, and each set of other loops that revisit its elements.
SmallVector<Window, 0> windowsOf(const LoopNest &nest, const Access &access) {
  SmallVector<Window, 0> windows = access.borders;
  if (access.isPacked)
    return windows;
  Loops loops = llvm::filter_to_vector(llvm::seq(nest.loopCount()), [&](unsigned loop) {
    auto moves = [&](const Window &border) { return border.steps[loop] != 0; };
    return access.strides[loop] > 0 && llvm::none_of(access.borders, moves);
  });
  llvm::sort(loops, [&](unsigned a, unsigned b) {
    return std::pair(access.strides[a], a) < std::pair(access.strides[b], b);
  });
  for (ArrayRef<unsigned> rest = loops; !rest.empty();) {
    Loops group;
    int64_t reach = 0;
    while (!rest.empty() && (group.empty() || access.strides[rest.front()] <= reach)) {
      const unsigned loop = group.emplace_back(rest.consume_front());
      reach += access.strides[loop] * (nest.extents[loop] - 1);
    }
    if (group.size() > 1)
      windows.push_back(windowAlong(access, group));
  }
  return windows;
}

/// The reduction loops that move within some window of the reduction's reads.
Loops windowLoopsOf(const LoopNest &nest) {
  SmallVector<Window, 0> windows;
  for (const Value value : nest.expression(nest.reduction->term))
    if (nest.reads.contains(value))
      windows.append(windowsOf(nest, nest.read(value)));
  return llvm::filter_to_vector(nest.reductionLoops(), [&](unsigned loop) {
    return llvm::any_of(windows, [&](const Window &window) { return window.steps[loop] != 0; });
  });
}

} // namespace

std::optional<Route> findRoute(const sdk::Machine &machine, unsigned from, unsigned to,
                               uint32_t flags) {
  std::map<unsigned, Route> routes = {{from, {}}};
  for (std::deque<unsigned> frontier = {from}; !frontier.empty(); frontier.pop_front()) {
    const unsigned memory = frontier.front();
    if (memory == to)
      return routes[memory];
    if (memory == kMainMemory && memory != from)
      continue;
    for (const sdk::Engine &engine : machine.engines) {
      if (memory == from && !engine.hasFlags(flags))
        continue;
      for (const sdk::Route &route : engine.routes) {
        if (route.from != memory || !routes.try_emplace(route.to, routes[memory]).second)
          continue;
        routes[route.to].push_back({&engine, route.to});
        frontier.push_back(route.to);
      }
    }
  }
  return std::nullopt;
}

DataflowBuilder::DataflowBuilder(const LoopNest &nest, const sdk::Machine &machine,
                                 const Staging &staging)
    : nest_(nest), machine_(machine), staging_(staging) {
  if (staging.loadsBoxes && nest.reduction)
    dataflow_.innerLoops = windowLoopsOf(nest);
  dataflow_.outerLoops = llvm::filter_to_vector(nest.reductionLoops(), [&](unsigned loop) {
    return !llvm::is_contained(dataflow_.innerLoops, loop);
  });
  if (machine.events == 0)
    refuse("the machine has no events by which to order its engines");
}

unsigned DataflowBuilder::addBuffer(Buffer buffer) {
  dataflow_.buffers.push_back(std::move(buffer));
  return dataflow_.buffers.size() - 1;
}

Step &DataflowBuilder::addStep(Step::Kind kind, Phase phase, const sdk::Engine &engine,
                               ArrayRef<unsigned> sources, unsigned target) {
  const auto index = static_cast<unsigned>(&engine - machine_.engines.data());
  return steps_.emplace_back(Step{kind, phase, nest_.location(), index, buffer(target).loops,
                                  to_vector<4>(sources), target});
}

unsigned DataflowBuilder::startLoad(Phase phase, Value value, const Loops &loops, unsigned memory) {
  const Access &access = nest_.read(value);
  const unsigned home = access.isLocal ? *localMemoryOf(machine_) : kMainMemory;
  const unsigned source = addBuffer({home, value.getType(), loops, access});
  const bool isFactor = staging_.method == Method::Matrix && phase == Phase::Inner;
  const Route route = routeOrRefuse(home, memory, access.borders.empty() ? 0 : TENON_ENGINE_PADS);
  if (route.empty())
    return isFactor && access.isLocal ? addVectorCopy(phase, source) : source;

  Buffer staged{route.front().memory, value.getType(), loops};
  staged.holdsInput = true;
  staged.windows = access.borders;
  // The matrix engine reads dense operands, so only a further copy can unfold a box for it.
  const SmallVector<Window, 0> windows = windowsOf(nest_, access);
  if (staging_.loadsBoxes && phase != Phase::Epilogue &&
      (!isFactor || (route.size() > 1 && !windows.empty()))) {
    staged.windows = windows;
    staged.wholeLoops = dataflow_.innerLoops;
    phase = std::min(phase, Phase::Outer);
  }
  return addStep(Step::Kind::Copy, phase, *route.front().engine, source, addBuffer(staged)).target;
}

unsigned DataflowBuilder::startGather(Phase phase, Value value, const Loops &loops,
                                      unsigned indices, unsigned memory) {
  const unsigned source = addBuffer({kMainMemory, value.getType(), loops, nest_.read(value)});
  const Route route = routeOrRefuse(kMainMemory, memory, TENON_ENGINE_GATHERS);
  if (route.empty())
    return source;
  const unsigned target = addBuffer({route.front().memory, value.getType(), loops});
  addStep(Step::Kind::Gather, phase, *route.front().engine, {source, indices}, target);
  return target;
}

unsigned DataflowBuilder::loadTable(Value value, int64_t size, unsigned memory) {
  Buffer table{kMainMemory, value.getType(), {}, nest_.read(value)};
  table.tableSize = size;
  return move(Phase::Setup, addBuffer(table), memory);
}

unsigned DataflowBuilder::move(Phase phase, unsigned source, unsigned memory) {
  for (const Hop &hop : routeOrRefuse(buffer(source).memory, memory)) {
    Buffer copy{hop.memory, buffer(source).element, buffer(source).loops};
    copy.tableSize = buffer(source).tableSize;
    copy.holdsInput = buffer(source).holdsInput;
    source = addStep(Step::Kind::Copy, phase, *hop.engine, source, addBuffer(copy)).target;
  }
  return source;
}

void DataflowBuilder::store(unsigned result) {
  for (const Access &write : nest_.writes) {
    if (!write.isLocal) {
      dataflow_.buffers[move(Phase::Epilogue, result, kMainMemory)].access = write;
      continue;
    }
    result = move(Phase::Epilogue, result, *localMemoryOf(machine_));
    // Any other buffer can lie in the tensor itself.
    const bool isFresh =
        !steps_.empty() && steps_.back().target == result && steps_.back().phase == Phase::Epilogue;
    if (!isFresh || !buffer(result).windows.empty())
      result = addVectorCopy(Phase::Epilogue, result);
    dataflow_.buffers[result].access = write;
  }
}

unsigned DataflowBuilder::addVectorCopy(Phase phase, unsigned source) {
  const sdk::Engine &engine = *machine_.findEngine(TENON_ENGINE_VECTOR);
  const unsigned copy =
      addBuffer({engine.resultMemory, buffer(source).element, buffer(source).loops});
  addStep(Step::Kind::Map, phase, engine, source, copy).operation =
      stringifyEnum(tn::MapKind::Cast);
  return copy;
}

void DataflowBuilder::setMatrixProduct(const Dataflow::MatrixLoops &loops,
                                       ArrayRef<unsigned> operands) {
  dataflow_.matrix = loops;
  for (const unsigned operand : operands)
    dataflow_.buffers[operand].holdsMatrices = true;
}

Route DataflowBuilder::routeOrRefuse(unsigned from, unsigned to, uint32_t flags) {
  if (std::optional<Route> route = findRoute(machine_, from, to, flags))
    return std::move(*route);
  const StringRef copies = flags == TENON_ENGINE_GATHERS ? "indexed copies"
                           : flags == TENON_ENGINE_PADS  ? "padding copies"
                                                         : "copies";
  refuse(llvm::formatv("no {0} lead from memory '{1}' to memory '{2}'", copies,
                       machine_.memories[from].name, machine_.memories[to].name));
  return {};
}

void DataflowBuilder::refuse(std::string reason) {
  if (refusal_.empty())
    refusal_ = std::move(reason);
}

llvm::Expected<Dataflow> DataflowBuilder::finish() {
  if (!refusal_.empty())
    return llvm::createStringError(refusal_);
  using enum Phase;
  for (const Phase phase : {Setup, Prologue, Outer, Inner, Epilogue})
    llvm::copy_if(steps_, std::back_inserter(dataflow_.steps),
                  [&](const Step &step) { return step.phase == phase; });
  shareBuffers(dataflow_, nest_, machine_);
  return std::move(dataflow_);
}

} // namespace tenon
