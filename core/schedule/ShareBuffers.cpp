#include "core/schedule/DataflowBuilder.h"

using namespace mlir;

namespace tenon {
namespace {

using Buffer = Dataflow::Buffer;
using Step = Dataflow::Step;

class BufferSharing {
public:
  BufferSharing(Dataflow &dataflow, const LoopNest &nest, const sdk::Machine &machine)
      : dataflow_(dataflow), nest_(nest), machine_(machine) {}

  void run() {
    for (auto [index, step] : llvm::enumerate(dataflow_.steps)) {
      phases_.try_emplace(step.target, step.phase);
      lastUse_[step.target] = index;
      for (const unsigned source : step.sources)
        lastUse_[source] = isOnVectorEngine(step) && lastUse_[source] != kNever ? index : kNever;
    }
    for (auto [index, step] : llvm::enumerate(dataflow_.steps))
      share(step, index);
  }

private:
  /// Another engine reads it, at a time that the vector engine does not know.
  static constexpr size_t kNever = SIZE_MAX;

  bool isOnVectorEngine(const Step &step) const {
    return machine_.engines[step.engine].kind == TENON_ENGINE_VECTOR;
  }

  static Phase scopeOf(Phase phase) { return phase == Phase::Epilogue ? Phase::Prologue : phase; }

  /// Whether no later tile, nor a later part of this tile's reduction, reads the buffer again.
  bool isDeadAfter(unsigned index, size_t position) const {
    const Buffer &buffer = dataflow_.buffers[index];
    auto isOwn = [&](unsigned loop) { return llvm::is_contained(buffer.loops, loop); };
    return !buffer.access && lastUse_.at(index) == position && buffer.windows.empty() &&
           scopeOf(phases_.at(index)) == scopeOf(dataflow_.steps[position].phase) &&
           (!buffer.holdsInput || llvm::all_of(nest_.parallelLoops(), isOwn));
  }

  void share(Step &step, size_t position) {
    SmallVector<unsigned, 4> dead;
    for (unsigned &source : step.sources) {
      const bool isDead = isOnVectorEngine(step) && isDeadAfter(source, position);
      source = homes_.lookup_or(source, source);
      if (isDead && !llvm::is_contained(dead, source))
        dead.push_back(source);
    }
    // Only a map reads each element before it writes that one.
    if (step.kind == Step::Kind::Map)
      free_.append(std::exchange(dead, {}));
    if (!homes_.contains(step.target))
      homes_.insert({step.target, isOnVectorEngine(step) ? takeFree(step) : step.target});
    step.target = homes_.at(step.target);
    free_.append(dead);
  }

  unsigned takeFree(const Step &step) {
    const Buffer &wanted = dataflow_.buffers[step.target];
    if (wanted.access)
      return step.target;
    for (auto *index = free_.end(); index-- != free_.begin();) {
      const Buffer &buffer = dataflow_.buffers[*index];
      if (buffer.element == wanted.element && buffer.loops == wanted.loops &&
          scopeOf(phases_.at(*index)) == scopeOf(step.phase)) {
        const unsigned taken = *index;
        free_.erase(index);
        return taken;
      }
    }
    return step.target;
  }

  Dataflow &dataflow_;
  const LoopNest &nest_;
  const sdk::Machine &machine_;
  DenseMap<unsigned, Phase> phases_;
  DenseMap<unsigned, size_t> lastUse_;
  DenseMap<unsigned, unsigned> homes_;
  SmallVector<unsigned> free_;
};

/// Drops the buffers that no step names, and finds who writes and reads the others.
void indexBuffers(Dataflow &dataflow) {
  const SmallVector<Buffer, 0> all = std::exchange(dataflow.buffers, {});
  DenseMap<unsigned, unsigned> indices;
  auto rename = [&](unsigned &buffer, unsigned position) -> Buffer & {
    auto [entry, isNew] = indices.try_emplace(buffer, dataflow.buffers.size());
    if (isNew)
      dataflow.buffers.emplace_back(all[buffer]).writer = position;
    buffer = entry->second;
    return dataflow.buffers[buffer];
  };
  for (auto [position, step] : llvm::enumerate(dataflow.steps)) {
    for (unsigned &source : step.sources) {
      Buffer &buffer = rename(source, position);
      if (step.engine != dataflow.steps[buffer.writer].engine &&
          !llvm::is_contained(buffer.lastReaders, step.engine))
        buffer.lastReaders.push_back(step.engine);
    }
    rename(step.target, position).lastReaders.clear();
  }
}

} // namespace

void shareBuffers(Dataflow &dataflow, const LoopNest &nest, const sdk::Machine &machine) {
  BufferSharing(dataflow, nest, machine).run();
  indexBuffers(dataflow);
}

} // namespace tenon
