// Small blocks spread evenly and fit local memory, but each reloads what the band does not index,
// and fills and drains every nest's pipeline. The plugin's cost for whole groups ranks the sizes,
// and only the best few have their nests tiled.

#include "core/schedule/Describe.h"
#include "core/schedule/Scheduler.h"
#include "core/schedule/Workgroup.h"

using namespace mlir;

namespace tenon {
namespace {

/// How many sizes that fit are tiled and priced, and how many that do not are given up on.
constexpr int kPriced = 2;
constexpr int kMostMisfits = 3;
/// At loop level the local tensors lie on a thread's stack.
constexpr uint64_t kMostStackBytes = 1 << 20;
/// Reservations are rounded to this share of the memory, so that more nests are alike.
constexpr uint64_t kReservationSteps = 16;

/// Cuts the outermost loops first, so that a block is as contiguous as can be.
SmallVector<int64_t> sizesFor(ArrayRef<int64_t> extents, int64_t blocks) {
  SmallVector<int64_t> sizes;
  for (const int64_t extent : extents) {
    sizes.push_back(llvm::divideCeilSigned(extent, std::max<int64_t>(blocks, 1)));
    blocks /= extent;
  }
  return sizes;
}

class BlockSearch {
public:
  BlockSearch(const Chain &chain, const polyhedral::Band &band, const Allotment &allotment,
              const Scheduler &scheduler)
      : chain_(chain), allotment_(allotment), scheduler_(scheduler), machine_(scheduler.machine()),
        memory_(machine_.memories[*localMemoryOf(machine_)]) {
    whole_.loops.assign(band.loops.begin(), band.loops.end());
    for (const unsigned loop : band.loops.front())
      whole_.extents.push_back(chain.front().extents[loop]);
    whole_.branch = band.branch;
    whole_.wordBytes = machine_.workgroups ? kWordBytes : 1;
    whole_.spills = spillsOf(chain, machine_);
  }

  ChainSchedule run() const {
    ChainSchedule best;
    int priced = 0;
    int misfits = 0;
    for (const auto &[time, blocking] : candidates()) {
      if (priced == kPriced || misfits == kMostMisfits || time >= best.nanoseconds)
        break;
      ChainSchedule schedule = price(blocking);
      ++(std::isfinite(schedule.nanoseconds) ? priced : misfits);
      if (schedule.nanoseconds < best.nanoseconds)
        best = std::move(schedule);
    }
    return best;
  }

private:
  using Candidate = std::pair<double, Blocking>;

  /// The rest is left to the nests' own tiles.
  uint64_t room() const {
    return machine_.level == TENON_LEVEL_TILE ? memory_.size / 4 * 3
                                              : std::min(memory_.size / 2, kMostStackBytes);
  }

  uint64_t reservationFor(uint64_t bytes) const {
    if (machine_.level != TENON_LEVEL_TILE)
      return bytes;
    const uint64_t alignment = std::max(memory_.alignment, Locals::kAlignment);
    return llvm::alignTo(bytes, llvm::alignTo(memory_.size / kReservationSteps + 1, alignment));
  }

  /// For 1, 2, 3, 4, 6, 8, 12... blocks on each core, the most promising first.
  SmallVector<Candidate, 0> candidates() const {
    SmallVector<Candidate, 0> found;
    Blocking blocking = whole_;
    auto consider = [&](int64_t rounds) {
      SmallVector<int64_t> sizes = sizesFor(whole_.extents, rounds * allotment_.cores);
      if (rounds > 1 && sizes == blocking.sizes)
        return;
      blocking.sizes = std::move(sizes);
      const Locals locals(chain_, blocking);
      blocking.reservedBytes = reservationFor(locals.bytes);
      if (locals.bytes <= room())
        found.emplace_back(estimate(blocking), blocking);
    };
    const int64_t mostRounds = roundsOf(llvm::product_of(whole_.extents));
    consider(1);
    for (int64_t power = 1; power < mostRounds; power *= 2) {
      consider(2 * power);
      consider(3 * power);
    }
    llvm::sort(found, [](const Candidate &a, const Candidate &b) {
      return std::tie(a.first, b.second.sizes) < std::tie(b.first, a.second.sizes);
    });
    return found;
  }

  int64_t roundsOf(int64_t blocks) const {
    return llvm::divideCeilSigned(blocks, allotment_.cores);
  }

  /// A group's cost is for the whole machine, so it is asked about one block for every core.
  double estimate(const Blocking &blocking) const {
    double nanoseconds = 0;
    for (auto [nest, band] : llvm::zip_equal(chain_, blocking.loops)) {
      SmallVector<int64_t> sizes = nest.extents;
      for (auto [loop, size] : llvm::zip_equal(band, blocking.sizes))
        sizes[loop] = size;
      TenonGroupWork work = workOf(nest, sizes);
      for (uint64_t *amount :
           {&work.macs, &work.simple_operations, &work.slow_operations, &work.bytes})
        *amount *= machine_.cores;
      nanoseconds += scheduler_.advisor().cost(work);
    }
    return nanoseconds * static_cast<double>(roundsOf(blocking.blockCount()));
  }

  ChainSchedule price(const Blocking &blocking) const {
    ChainSchedule schedule{.blocking = blocking, .nanoseconds = 0};
    schedule.cores.count = std::min(allotment_.cores, blocking.blockCount());
    schedule.otherCores = allotment_.otherCores + schedule.cores.count - 1;
    for (const LoopNest &nest : schedule.nestsOf(chain_)) {
      schedule.nanoseconds += schedule.nests.emplace_back(scheduler_.schedule(nest)).nanoseconds;
      if (std::isinf(schedule.nanoseconds))
        break;
    }
    schedule.nanoseconds *= static_cast<double>(roundsOf(blocking.blockCount()));
    return schedule;
  }

  const Chain &chain_;
  const Allotment &allotment_;
  const Scheduler &scheduler_;
  const sdk::Machine &machine_;
  const sdk::Memory &memory_;
  /// Without sizes.
  Blocking whole_;
};

} // namespace

ChainSchedule searchBlocks(const Chain &chain, const polyhedral::Band &band,
                           const Allotment &allotment, const Scheduler &scheduler) {
  if (!localMemoryOf(scheduler.machine()))
    return {};
  return BlockSearch(chain, band, allotment, scheduler).run();
}

} // namespace tenon
