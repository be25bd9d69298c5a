// A merge only ever moves a kernel later, to the place of its partner, and never past one of its
// readers. So no merge makes a cycle, and none spoils the order for another.

#include "core/exec/Ops.h"
#include "core/fuse/Fuse.h"
#include "core/tn/Ops.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <map>

using namespace mlir;

namespace tenon {
namespace {

/// A smaller gain is within the error of a cost model, and makes fewer kernels alike.
constexpr double kLeastGain = 0.02;
/// Merges that gain less than this share of the best wait, since they might stand in its sequels'
/// way.
constexpr double kLeastShareOfBest = 0.5;
/// Attention's scores grow with the square of its length, so this much time is spent to keep them
/// local.
constexpr double kAttentionAllowance = 0.1;
/// These bound the time to schedule a kernel.
constexpr size_t kMostChainedGroups = 16;
constexpr size_t kMostParallelGroups = 64;
/// How many of the kernels that follow one are tried as its parallel partners.
constexpr size_t kNeighbours = 4;
/// How many readers are tried together. Attention's scores pass through this many groups.
constexpr size_t kMostReaders = 7;
/// What a kernel reads lives until it runs. Beyond this many times its largest tensor, a merge
/// would cost more memory than the model needed.
constexpr int64_t kMostWaiting = 2;

/// Kernels by their indices, in program order.
using Members = SmallVector<size_t, 2>;

int64_t bytesOf(Value tensor) {
  return tn::tensorBytes(cast<ShapedType>(tensor.getType()));
}

/// Whether it is a product in which neither factor is a weight.
bool multipliesActivations(const Group &group) {
  Statement first = group.front();
  return contractionFactors(first) && llvm::none_of(first.getDpsInputs(), isConstant);
}

/// The tensors that a kernel takes from other kernels.
struct Waiting {
  int64_t bytes = 0;
  /// Of those and of its own results.
  int64_t largest = 0;

  explicit Waiting(const Kernel &kernel) {
    DenseSet<Value> seen;
    for (Operation *op : kernel.ops) {
      seen.insert_range(op->getResults());
      largest = std::max(largest, bytesOf(op->getResult(0)));
      for (Value input : op->getOperands()) {
        while (isa_and_present<tensor::ExtractSliceOp, tensor::PadOp, tn::ReshapeOp>(
            input.getDefiningOp()))
          input = input.getDefiningOp()->getOperand(0);
        Operation *producer = input.getDefiningOp();
        if (producer && producer->hasAttr(exec::kDeviceAttr) && seen.insert(input).second) {
          bytes += bytesOf(input);
          largest = std::max(largest, bytesOf(input));
        }
      }
    }
  }
};

/// A merge empties its members, and appends a new kernel.
class Stitcher {
public:
  Stitcher(Partition &kernels, TenonFusionLayer layer, const Arbiter &arbiter)
      : kernels_(kernels), layer_(layer), arbiter_(arbiter) {
    for (const size_t kernel : llvm::seq(kernels.size()))
      adopt(kernel);
  }

  /// Makes the merges that gain most, with no kernel in two. Returns whether there were any.
  bool mergeSome() {
    SmallVector<std::pair<double, Members>, 0> offers;
    for (const size_t kernel : llvm::seq(kernels_.size()))
      for (const Members &members : mergesFrom(kernel))
        if (const double gain = gainOf(members); gain > 0)
          offers.emplace_back(-gain, members);
    llvm::sort(offers);
    for (const auto &[loss, members] : offers) {
      if (loss > kLeastShareOfBest * offers.front().first)
        break;
      if (llvm::any_of(members, [&](size_t member) { return kernels_[member].ops.empty(); }))
        continue;
      kernels_.push_back(merged(members));
      for (const size_t member : members)
        kernels_[member] = {};
      adopt(kernels_.size() - 1);
    }
    return !offers.empty();
  }

private:
  struct Read {
    Operation *producer;
    Reader reader;
    /// Where that will run.
    Operation *place;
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

  Kernel merged(ArrayRef<size_t> members) const {
    Kernel all;
    for (const size_t member : members) {
      all.ops.append(kernels_[member].ops);
      all.groups.append(kernels_[member].groups);
    }
    all.sort();
    return all;
  }

  /// Of the results of `members`, by other ops.
  SmallVector<Read> readsOutside(ArrayRef<size_t> members) const {
    SmallVector<Read> reads;
    for (const size_t member : members)
      for (Operation *op : kernels_[member].ops)
        for (const Reader &reader : readersOf(op->getResult(0)))
          if (!owners_.contains(reader.op) || !llvm::is_contained(members, owners_.at(reader.op)))
            reads.push_back({op, reader, placeOf(reader.op, op->getBlock())});
    return reads;
  }

  static Operation *firstPlaceOf(ArrayRef<Read> reads, Block *block) {
    Operation *first = block->getTerminator();
    for (const Read &read : reads)
      first = read.place->isBeforeInBlock(first) ? read.place : first;
    return first;
  }

  /// At the memory layer a kernel is offered to its first reader. It is also offered to the next
  /// few, as far as it takes for its own results to stay local, and for all those of about their
  /// size.
  SmallVector<Members> mergesFrom(size_t first) const {
    if (kernels_[first].groups.empty())
      return {};
    Block *block = kernels_[first].ops.back()->getBlock();
    Members members = {first};
    SmallVector<Read> reads = readsOutside(members);
    if (layer_ == TENON_FUSION_PARALLEL)
      return withNeighbours(first, firstPlaceOf(reads, block));

    SmallVector<Members> merges;
    const int64_t large = bytesOf(kernels_[first].ops.back()->getResult(0)) / 2;
    auto isLarge = [&](const Read &read) { return bytesOf(read.producer->getResult(0)) > large; };
    auto isFirsts = [&](const Read &read) { return owners_.at(read.producer) == first; };
    while (members.size() <= kMostReaders && llvm::any_of(reads, isLarge)) {
      Operation *place = firstPlaceOf(reads, block);
      const std::optional<size_t> reader = kernelAt(place);
      auto suits = [&](const Read &read) { return read.place != place || canBeLocal(read); };
      if (!reader || !llvm::all_of(reads, suits))
        break;
      members.push_back(*reader);
      const bool wasStored = llvm::any_of(reads, isFirsts);
      reads = readsOutside(members);
      if (members.size() == 2 || (wasStored && llvm::none_of(reads, isFirsts)) ||
          llvm::none_of(reads, isLarge) || isAttention(members))
        merges.push_back(members);
    }
    return merges;
  }

  /// Two products of activations with a reduction between them, as in a softmax.
  bool isAttention(ArrayRef<size_t> members) const {
    auto reduces = [&](size_t member) {
      return llvm::any_of(kernels_[member].ops, [](Operation *op) {
        auto statement = dyn_cast<Statement>(op);
        return statement && isReduction(statement) && !contractionFactors(statement);
      });
    };
    auto multiplies = [&](size_t member) {
      return llvm::any_of(kernels_[member].groups, multipliesActivations);
    };
    return layer_ == TENON_FUSION_MEMORY && multiplies(members.front()) &&
           multiplies(members.back()) &&
           llvm::count_if(merged(members).groups, multipliesActivations) == 2 &&
           llvm::any_of(members.drop_back(), reduces);
  }

  bool canBeLocal(const Read &read) const {
    auto producer = dyn_cast<Statement>(read.producer);
    return producer && read.reader.isAffine &&
           arbiter_.allows(layer_, producer, cast<Statement>(read.reader.op));
  }

  SmallVector<Members> withNeighbours(size_t first, Operation *end) const {
    const Kernel &kernel = kernels_[first];
    SmallVector<Members> pairs;
    size_t seen = 0;
    for (Operation *op = kernel.ops.back()->getNextNode(); op != end && seen < kNeighbours;
         op = op->getNextNode()) {
      const std::optional<size_t> other = kernelAt(op);
      seen += owners_.contains(op) && kernels_[owners_.at(op)].ops.back() == op;
      if (other && arbiter_.allows(layer_, kernel.groups.back().back(),
                                   kernels_[*other].groups.back().back()))
        pairs.push_back({first, *other});
    }
    return pairs;
  }

  /// One veto of a member joining the earlier ones prevails, and a merge must be wanted of each.
  TenonFusionVerdict verdictOn(ArrayRef<size_t> members) const {
    const auto verdicts =
        llvm::map_to_vector(llvm::seq<size_t>(1, members.size()), [&](size_t next) {
          return arbiter_.verdict(layer_, merged(members.take_front(next)).groups,
                                  kernels_[members[next]].groups);
        });
    return llvm::is_contained(verdicts, TENON_VERDICT_VETO) ? TenonFusionVerdict{TENON_VERDICT_VETO}
                                                            : *llvm::min_element(verdicts);
  }

  bool keepsTooMuchAlive(const Kernel &together, ArrayRef<size_t> members) const {
    const Waiting waiting(together);
    return waiting.bytes > kMostWaiting * waiting.largest &&
           llvm::all_of(members, [&](size_t member) {
             return waiting.bytes > Waiting(kernels_[member]).bytes;
           });
  }

  /// In nanoseconds; infinite if the plugin wants the merge, and 0 if it is not to be.
  double gainOf(const Members &members) {
    auto [entry, isNew] = gains_.try_emplace(members, 0);
    if (!isNew)
      return entry->second;
    const Kernel all = merged(members);
    const size_t most = layer_ == TENON_FUSION_MEMORY ? kMostChainedGroups : kMostParallelGroups;
    if (all.groups.size() > most)
      return 0;
    const TenonFusionVerdict verdict = verdictOn(members);
    if (verdict == TENON_VERDICT_VETO ||
        (verdict == TENON_VERDICT_DEFAULT && keepsTooMuchAlive(all, members)))
      return 0;
    const double together = arbiter_.timeOf(all.groups);
    if (std::isinf(together))
      return 0;
    if (verdict == TENON_VERDICT_MERGE)
      return entry->second = HUGE_VAL;
    const auto times = llvm::map_to_vector(members, [&](size_t member) { return timeOf(member); });
    const double apart = llvm::sum_of(times) * (isAttention(members) ? 1 + kAttentionAllowance : 1);
    if (const double gain = apart - together; gain > kLeastGain * *llvm::min_element(times))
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
  std::map<Members, double> gains_;
};

} // namespace

void stitchKernels(Partition &partition, TenonFusionLayer layer, const Arbiter &arbiter) {
  Stitcher stitcher(partition, layer, arbiter);
  for (bool hasMerged = true; hasMerged;)
    hasMerged = stitcher.mergeSome();
  std::erase_if(partition, [](const Kernel &kernel) { return kernel.ops.empty(); });
}

} // namespace tenon
