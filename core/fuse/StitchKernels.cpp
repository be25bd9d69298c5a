// A merge only ever moves a kernel later, to the place of its partner, and never past one of its
// readers. So no merge makes a cycle, and none spoils the order for another.

#include "core/fuse/Fuse.h"

using namespace mlir;

namespace tenon {
namespace {

/// A smaller gain is within the error of a cost model, and makes fewer kernels alike.
constexpr double kLeastGain = 0.02;
/// These bound the time to schedule a kernel.
constexpr size_t kMostChainedGroups = 16;
constexpr size_t kMostParallelGroups = 64;
/// How many of the kernels that follow one are tried as its parallel partners.
constexpr size_t kNeighbours = 4;

Kernel merge(Kernel first, const Kernel &second) {
  first.ops.append(second.ops);
  first.groups.append(second.groups);
  first.sort();
  return first;
}

/// Kernels are named by their indices. A merge empties two, and appends a new one.
class Stitcher {
public:
  Stitcher(Partition &kernels, TenonFusionLayer layer, const Arbiter &arbiter)
      : kernels_(kernels), layer_(layer), arbiter_(arbiter) {
    for (const size_t kernel : llvm::seq(kernels.size()))
      adopt(kernel);
  }

  /// Makes the merges that gain most, with no kernel in two. Returns whether there were any.
  bool mergeSome() {
    SmallVector<std::pair<double, Pair>> offers;
    for (const size_t kernel : llvm::seq(kernels_.size()))
      for (const size_t partner : partnersOf(kernel))
        if (const double gain = gainOf({kernel, partner}); gain > 0)
          offers.push_back({-gain, {kernel, partner}});
    llvm::sort(offers);
    for (const auto [first, second] : llvm::make_second_range(offers)) {
      if (kernels_[first].ops.empty() || kernels_[second].ops.empty())
        continue;
      kernels_.push_back(
          merge(std::exchange(kernels_[first], {}), std::exchange(kernels_[second], {})));
      adopt(kernels_.size() - 1);
    }
    return !offers.empty();
  }

private:
  using Pair = std::pair<size_t, size_t>;

  struct Read {
    Operation *producer;
    Reader reader;
  };

  void adopt(size_t kernel) {
    for (Operation *op : kernels_[kernel].ops)
      owners_[op] = kernel;
  }

  /// The kernel that would take the place of `op`, if it is made of groups.
  std::optional<size_t> kernelAt(Operation *op) const {
    const auto owner = owners_.find(op);
    if (owner == owners_.end())
      return std::nullopt;
    const Kernel &kernel = kernels_[owner->second];
    return kernel.ops.back() == op && !kernel.groups.empty() ? std::optional(owner->second)
                                                             : std::nullopt;
  }

  /// The op of `block` in whose place `op` will run.
  Operation *placeOf(Operation *op, Block *block) const {
    const auto owner = owners_.find(op);
    return block->findAncestorOpInBlock(
        owner == owners_.end() ? *op : *kernels_[owner->second].ops.back());
  }

  SmallVector<size_t> partnersOf(size_t index) const {
    const Kernel &kernel = kernels_[index];
    if (kernel.groups.empty())
      return {};
    Operation *last = kernel.ops.back();
    Operation *firstPlace = last->getBlock()->getTerminator();
    SmallVector<Read> firstReads;
    for (Operation *op : kernel.ops) {
      for (const Reader &reader : readersOf(op->getResult(0))) {
        Operation *place = placeOf(reader.op, last->getBlock());
        if (place == last || firstPlace->isBeforeInBlock(place))
          continue;
        if (std::exchange(firstPlace, place) != place)
          firstReads.clear();
        firstReads.push_back({op, reader});
      }
    }
    if (layer_ == TENON_FUSION_PARALLEL)
      return neighboursOf(kernel, firstPlace);
    const std::optional<size_t> reader = kernelAt(firstPlace);
    if (reader && llvm::all_of(firstReads, [&](const Read &read) { return canBeLocal(read); }))
      return {*reader};
    return {};
  }

  bool canBeLocal(const Read &read) const {
    auto producer = dyn_cast<Statement>(read.producer);
    return producer && read.reader.isAffine &&
           arbiter_.allows(layer_, producer, cast<Statement>(read.reader.op));
  }

  SmallVector<size_t> neighboursOf(const Kernel &kernel, Operation *end) const {
    SmallVector<size_t> neighbours;
    size_t seen = 0;
    for (Operation *op = kernel.ops.back()->getNextNode(); op != end && seen < kNeighbours;
         op = op->getNextNode()) {
      const std::optional<size_t> other = kernelAt(op);
      seen += owners_.contains(op) && kernels_[owners_.at(op)].ops.back() == op;
      if (other && arbiter_.allows(layer_, kernel.groups.back().back(),
                                   kernels_[*other].groups.back().back()))
        neighbours.push_back(*other);
    }
    return neighbours;
  }

  /// In nanoseconds; infinite if the plugin wants the merge, and 0 if it is not to be.
  double gainOf(Pair pair) {
    auto [entry, isNew] = gains_.try_emplace(pair, 0);
    const Kernel &first = kernels_[pair.first];
    const Kernel &second = kernels_[pair.second];
    const size_t most = layer_ == TENON_FUSION_MEMORY ? kMostChainedGroups : kMostParallelGroups;
    if (!isNew || first.groups.size() + second.groups.size() > most)
      return entry->second;
    const TenonFusionVerdict verdict = arbiter_.verdict(layer_, first.groups, second.groups);
    if (verdict == TENON_VERDICT_VETO)
      return 0;
    const double together = arbiter_.timeOf(merge(first, second).groups);
    if (std::isinf(together))
      return 0;
    if (verdict == TENON_VERDICT_MERGE)
      return entry->second = HUGE_VAL;
    const double firstTime = timeOf(pair.first);
    const double secondTime = timeOf(pair.second);
    if (const double gain = firstTime + secondTime - together;
        gain > kLeastGain * std::min(firstTime, secondTime))
      entry->second = gain;
    return entry->second;
  }

  double timeOf(size_t kernel) {
    auto [entry, isNew] = times_.try_emplace(kernel);
    if (isNew)
      entry->second = arbiter_.timeOf(kernels_[kernel].groups);
    return entry->second;
  }

  Partition &kernels_;
  TenonFusionLayer layer_;
  const Arbiter &arbiter_;
  DenseMap<Operation *, size_t> owners_;
  DenseMap<size_t, double> times_;
  DenseMap<Pair, double> gains_;
};

} // namespace

void stitchKernels(Partition &partition, TenonFusionLayer layer, const Arbiter &arbiter) {
  Stitcher stitcher(partition, layer, arbiter);
  for (bool hasMerged = true; hasMerged;)
    hasMerged = stitcher.mergeSome();
  std::erase_if(partition, [](const Kernel &kernel) { return kernel.ops.empty(); });
}

} // namespace tenon
