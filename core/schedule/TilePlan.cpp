#include "core/schedule/TilePlan.h"

#include "core/schedule/Instruction.h"
#include "core/tn/Types.h"

using namespace mlir;

namespace tenon {
namespace {

using Buffer = Dataflow::Buffer;
using Ring = TilePlan::Ring;

/// One spare slot overlaps a writer with its reader, and a second hides the latency between them.
constexpr int64_t kMostSpareSlots = 2;

uint64_t slotBytes(const Buffer &buffer, const Ring &ring) {
  return ring.slotElements * tn::elementBytes(buffer.element);
}

/// How many consecutive tiles need the same elements of an input.
int64_t tileRunOf(const TilePlan &plan, const Buffer &buffer) {
  int64_t run = 1;
  for (const unsigned loop : llvm::reverse(llvm::seq(plan.nest.parallelCount))) {
    const int64_t count = plan.tiling.tileCount(plan.nest, loop);
    if (count > 1 && llvm::is_contained(buffer.loops, loop))
      break;
    run *= count;
  }
  return run;
}

/// The most runs of that length that one core's share meets.
int64_t runsPerCore(const TilePlan &plan, int64_t run) {
  return std::min(plan.tileCount / run, llvm::divideCeilSigned(plan.tilesPerCore - 1, run) + 1);
}

Ring smallestRing(const TilePlan &plan, const Buffer &buffer, const Staging &staging) {
  Ring ring;
  if (buffer.access)
    return ring;
  ring.slotElements = Layout(plan, buffer, plan.tiling.tiles).elements;
  const Dataflow::Step &writer = plan.dataflow.steps[buffer.writer];
  if (writer.phase == Phase::Setup)
    return ring;

  ring.fillingsPerTile = plan.tiling.tileCount(plan.nest, plan.dataflow.loopsAround(writer.phase));
  if (buffer.holdsInput && plan.tilesPerCore > 1) {
    const bool isFirstCopy = plan.dataflow.buffers[writer.sources.front()].access.has_value();
    if (ring.fillingsPerTile == 1 || (isFirstCopy && staging.keepsFactors))
      ring.tileRun = tileRunOf(plan, buffer);
  }
  ring.held = ring.tileRun > 1 ? ring.fillingsPerTile : 1;
  ring.fillings = ring.fillingsPerTile * runsPerCore(plan, ring.tileRun);
  return ring;
}

/// Gives each buffer that passes between engines another slot while there is room, the most often
/// filled first.
void addSpareSlots(TilePlan &plan) {
  SmallVector<unsigned, 16> shared;
  for (auto [index, buffer] : llvm::enumerate(plan.dataflow.buffers))
    if (!buffer.access && !buffer.lastReaders.empty())
      shared.push_back(index);
  llvm::sort(shared, [&](unsigned a, unsigned b) {
    return std::pair(plan.rings[b].fillings, a) < std::pair(plan.rings[a].fillings, b);
  });

  for (const int64_t spare : llvm::seq(kMostSpareSlots)) {
    for (const unsigned index : shared) {
      const Buffer &buffer = plan.dataflow.buffers[index];
      Ring &ring = plan.rings[index];
      const uint64_t bytes = plan.bytesUsed[buffer.memory] + slotBytes(buffer, ring);
      if (ring.spare < spare || !ring.wraps() || bytes > plan.machine.memories[buffer.memory].size)
        continue;
      plan.bytesUsed[buffer.memory] = bytes;
      ++ring.spare;
    }
  }
}

void assignAddresses(TilePlan &plan) {
  SmallVector<uint64_t, 8> next = reservedBytesOf(plan.nest, plan.machine);
  for (auto [buffer, ring] : llvm::zip_equal(plan.dataflow.buffers, plan.rings)) {
    ring.address = next[buffer.memory];
    next[buffer.memory] += ring.slots() * slotBytes(buffer, ring);
  }
}

} // namespace

SmallVector<uint64_t, 8> reservedBytesOf(const LoopNest &nest, const sdk::Machine &machine) {
  SmallVector<uint64_t, 8> bytes(machine.memories.size(), 0);
  if (nest.allotment.reservedBytes > 0)
    bytes[*localMemoryOf(machine)] = nest.allotment.reservedBytes;
  return bytes;
}

TilePlan::TilePlan(const LoopNest &nest, const Dataflow &dataflow, const sdk::Machine &machine,
                   const Tiling &tiling, const Staging &staging)
    : nest(nest), dataflow(dataflow), machine(machine), tiling(tiling),
      tileCount(tiling.tileCount(nest, nest.parallelLoops())),
      tilesPerCore(llvm::divideCeilSigned(tileCount, nest.allotment.cores)),
      bytesUsed(reservedBytesOf(nest, machine)) {
  for (const Buffer &buffer : dataflow.buffers) {
    const Ring &ring = rings.emplace_back(smallestRing(*this, buffer, staging));
    bytesUsed[buffer.memory] += ring.slots() * slotBytes(buffer, ring);
  }
  if (overflowingMemory())
    return;
  addSpareSlots(*this);
  assignAddresses(*this);
  waits = synchronize(*this);
}

std::optional<unsigned> TilePlan::overflowingMemory() const {
  for (auto [index, memory] : llvm::enumerate(machine.memories))
    if (bytesUsed[index] > memory.size)
      return index;
  return std::nullopt;
}

} // namespace tenon
