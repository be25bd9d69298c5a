#include "core/fuse/Fuse.h"
#include "core/fuse/Statements.h"
#include "core/tn/Types.h"

#include <set>

using namespace mlir;

namespace tenon {
namespace {

using Indices = SmallVector<AffineExpr>;

/// A tile spans whole rows, so after a product a long row leaves it few of them, and every core
/// would load all of the other factor.
constexpr int64_t kLongestRowAfterReduction = 256;

/// The bytes that the values of a kernel are sure to find, in each memory that they pass through.
uint64_t roomOn(const sdk::Machine &machine, unsigned memory) {
  auto hasRoute = [&](sdk::Route route) {
    return llvm::any_of(machine.engines, [&](const sdk::Engine &engine) {
      return llvm::is_contained(engine.routes, route);
    });
  };
  uint64_t room = machine.memories[memory].size;
  if (!hasRoute({0, memory}) || !hasRoute({memory, 0}))
    for (const sdk::Memory &other : machine.memories)
      room = std::min(room, other.size / 2);
  return room;
}

/// Grows a group from its last statement toward the producers, the latest first.
class Stitcher {
public:
  Stitcher(Statement root, hal::FusionLevel level)
      : root_(root), level_(level), extents_(root.getStaticLoopRanges()) {
    add(root, Indices(root.getIndexingMapsArray().back().getResults()));
    while (!candidates_.empty())
      consider(cast<Statement>(candidates_.extract(candidates_.begin()).value()));
  }

  bool hasRows() const { return !row_.empty(); }

  SmallVector<Operation *> members() const { return to_vector(llvm::make_first_range(loops_)); }

  /// Whether one row of each value fits, even if none of them share a buffer.
  bool fits(const sdk::Machine &machine, const sdk::Engine &engine) const {
    const uint64_t alignment =
        std::max<uint64_t>(machine.memories[engine.resultMemory].alignment, sizeof(int64_t));
    uint64_t bytes = 0;
    for (const auto &[member, loops] : loops_) {
      const int64_t length = llvm::is_contained(loops, row_.front()) ? rowLength() : 1;
      auto count = [&](Value value) {
        if (value.getType().isIntOrFloat())
          bytes += llvm::alignTo(length * tn::elementBytes(value.getType()), alignment);
      };
      Block *body = cast<Statement>(member).getBody();
      llvm::for_each(body->getArguments(), count);
      for (Operation &op : *body)
        llvm::for_each(op.getResults(), count);
    }
    return row_.size() <= engine.maxRank && bytes <= roomOn(machine, engine.resultMemory);
  }

private:
  struct IsLater {
    bool operator()(Operation *a, Operation *b) const { return b->isBeforeInBlock(a); }
  };

  int64_t extentOf(AffineExpr loop) const {
    return extents_[cast<AffineDimExpr>(loop).getPosition()];
  }

  SmallVector<int64_t> extentsOf(const Indices &loops) const {
    return llvm::map_to_vector(loops, [&](AffineExpr loop) { return extentOf(loop); });
  }

  int64_t rowLength() const { return llvm::product_of(extentsOf(row_)); }

  void add(Statement statement, Indices loops) {
    loops_[statement] = std::move(loops);
    for (const Value input : statement.getDpsInputs()) {
      auto producer = input.getDefiningOp<Statement>();
      if (producer && mayFuse(level_, producer, statement))
        candidates_.insert(producer);
    }
  }

  /// The root's loop, or 0, for each dimension of the result, if only members read it and all
  /// alike.
  std::optional<Indices> indicesOf(Statement producer) const {
    const ArrayRef<int64_t> shape = cast<ShapedType>(producer.getType(0)).getShape();
    std::optional<Indices> agreed;
    for (OpOperand &use : producer->getUses()) {
      auto reader = dyn_cast<Statement>(use.getOwner());
      if (!loops_.contains(reader) || reader == anchor_)
        return std::nullopt;
      Indices indices;
      for (auto [size, index] :
           llvm::zip(shape, reader.getMatchingIndexingMap(&use).getResults())) {
        const AffineExpr loop = index.replaceDims(loops_.lookup(reader));
        if (size > 1 && (!isa<AffineDimExpr>(loop) || extentOf(loop) != size))
          return std::nullopt;
        indices.push_back(size > 1 ? loop : getAffineConstantExpr(0, loop.getContext()));
      }
      if (agreed && *agreed != indices)
        return std::nullopt;
      agreed = indices;
    }
    return agreed;
  }

  Indices loopsMissingFrom(const Indices &indices) const {
    Indices missing;
    for (auto [position, extent] : llvm::enumerate(extents_))
      if (const AffineExpr loop = getAffineDimExpr(position, root_->getContext());
          extent > 1 && !llvm::is_contained(indices, loop))
        missing.push_back(loop);
    return missing;
  }

  bool takesAnchor() const {
    return !anchor_ && hasRows() && rowLength() <= kLongestRowAfterReduction;
  }

  void consider(Statement producer) {
    std::optional<Indices> loops = indicesOf(producer);
    if (!loops)
      return;
    const Indices missing = loopsMissingFrom(*loops);
    if (!isReduction(producer)) {
      // An epilogue stays with its reduction.
      if (!missing.empty() || takesAnchor() || !findAnchor(producer, level_))
        add(producer, *loops);
    } else if (!missing.empty()) {
      considerRowReduction(producer, *loops, missing);
    } else if (takesAnchor() && producer->hasOneUse()) {
      anchor_ = producer;
      loops_[producer] = *loops;
    }
  }

  void considerRowReduction(Statement producer, Indices loops, const Indices &row) {
    const SmallVector<int64_t> ranges = producer.getStaticLoopRanges();
    if (contractionFactors(producer) || (hasRows() && row != row_) ||
        ArrayRef(ranges).drop_front(loops.size()) != ArrayRef<int64_t>(extentsOf(row)))
      return;
    row_ = row;
    loops.append(row);
    add(producer, loops);
  }

  Statement root_;
  hal::FusionLevel level_;
  SmallVector<int64_t> extents_;
  /// For each member, its loops in terms of the root's.
  llvm::MapVector<Operation *, Indices> loops_;
  std::set<Operation *, IsLater> candidates_;
  /// The root's loops that the row reductions run along.
  Indices row_;
  Statement anchor_;
};

} // namespace

SmallVector<Operation *> stitchRows(Operation *last, hal::FusionLevel level,
                                    const sdk::Machine &machine) {
  auto root = dyn_cast<Statement>(last);
  const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
  if (!root || isReduction(root) || machine.level != TENON_LEVEL_TILE || !engine)
    return {};
  const Stitcher stitcher(root, level);
  if (!stitcher.hasRows() || !stitcher.fits(machine, *engine))
    return {};
  return stitcher.members();
}

} // namespace tenon
