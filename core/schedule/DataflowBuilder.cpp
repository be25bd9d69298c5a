#include "core/schedule/DataflowBuilder.h"

#include "core/schedule/Schedule.h"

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
Loops windowLoopsOf(const LoopNest &nest, function_ref<Access(Value)> accessOf) {
  SmallVector<Window, 0> windows;
  for (const Value value : nest.expression(nest.reduction->term))
    if (nest.reads.contains(value))
      windows.append(windowsOf(nest, accessOf(value)));
  return llvm::filter_to_vector(nest.reductionLoops(), [&](unsigned loop) {
    return llvm::any_of(windows, [&](const Window &window) { return window.steps[loop] != 0; });
  });
}

} // namespace

DataflowBuilder::DataflowBuilder(const LoopNest &nest, const sdk::Machine &machine,
                                 const Staging &staging, unsigned lanes)
    : nest_(nest), machine_(machine), staging_(staging) {
  dataflow_.lanes = lanes;
  if (staging.loadsBoxes && nest.reduction)
    dataflow_.innerLoops = windowLoopsOf(nest, [&](Value value) { return accessOf(value); });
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
  return steps_.emplace_back(Step{kind, phase, nest_.root->getLoc(), index, buffer(target).loops,
                                  to_vector<4>(sources), target});
}

/// A constant is packed after its tiles are chosen, but they are chosen as if it were.
Access DataflowBuilder::accessOf(Value value) const {
  Access access = nest_.read(value);
  access.isPacked = value == packableFactor(nest_, dataflow_.lanes);
  return access;
}

unsigned DataflowBuilder::startLoad(Phase phase, Value value, const Loops &loops, unsigned memory) {
  const Access access = accessOf(value);
  const unsigned source = addBuffer({kMainMemory, value.getType(), loops, access});
  const SmallVector<Hop> route =
      findRoute(kMainMemory, memory, access.borders.empty() ? 0 : TENON_ENGINE_PADS);
  if (route.empty())
    return source;

  Buffer staged{route.front().memory, value.getType(), loops};
  staged.holdsInput = true;
  staged.windows = access.borders;
  // The matrix engine reads dense operands, so only a further copy can unfold a box for it.
  const bool isFactor = staging_.method == Method::Matrix;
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
  const unsigned source = addBuffer({kMainMemory, value.getType(), loops, accessOf(value)});
  const SmallVector<Hop> route = findRoute(kMainMemory, memory, TENON_ENGINE_GATHERS);
  if (route.empty())
    return source;
  const unsigned target = addBuffer({route.front().memory, value.getType(), loops});
  addStep(Step::Kind::Gather, phase, *route.front().engine, {source, indices}, target);
  return target;
}

unsigned DataflowBuilder::loadTable(Value value, int64_t size, unsigned memory) {
  Buffer table{kMainMemory, value.getType(), {}, accessOf(value)};
  table.tableSize = size;
  return move(Phase::Setup, addBuffer(table), memory);
}

unsigned DataflowBuilder::move(Phase phase, unsigned source, unsigned memory) {
  for (const Hop &hop : findRoute(buffer(source).memory, memory)) {
    Buffer copy{hop.memory, buffer(source).element, buffer(source).loops};
    copy.tableSize = buffer(source).tableSize;
    copy.holdsInput = buffer(source).holdsInput;
    source = addStep(Step::Kind::Copy, phase, *hop.engine, source, addBuffer(copy)).target;
  }
  return source;
}

void DataflowBuilder::store(unsigned result) {
  const unsigned stored = move(Phase::Epilogue, result, kMainMemory);
  dataflow_.buffers[stored].access = nest_.write;
}

void DataflowBuilder::setMatrixProduct(const Dataflow::MatrixLoops &loops,
                                       ArrayRef<unsigned> operands) {
  dataflow_.matrix = loops;
  for (const unsigned operand : operands)
    dataflow_.buffers[operand].holdsMatrices = true;
}

SmallVector<DataflowBuilder::Hop> DataflowBuilder::findRoute(unsigned from, unsigned to,
                                                             uint32_t flags) {
  std::map<unsigned, SmallVector<Hop>> routes = {{from, {}}};
  for (std::deque<unsigned> frontier = {from}; !frontier.empty(); frontier.pop_front()) {
    const unsigned memory = frontier.front();
    if (memory == to)
      return routes[memory];
    if (memory == kMainMemory && memory != from)
      continue;
    for (const sdk::Engine &engine : machine_.engines) {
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
