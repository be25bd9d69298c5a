#include "core/fuse/Fuse.h"

#include <set>

using namespace mlir;

namespace tenon {
namespace {

using Indices = SmallVector<AffineExpr>;

/// Grows a group from its last statement toward the producers, the latest first.
class RowFinder {
public:
  RowFinder(Statement root, bool takesAnchor, const Arbiter &arbiter)
      : root_(root), takesAnchor_(takesAnchor), arbiter_(arbiter),
        extents_(root.getStaticLoopRanges()) {
    add(root, Indices(root.getIndexingMapsArray().back().getResults()));
    while (!candidates_.empty())
      consider(cast<Statement>(candidates_.extract(candidates_.begin()).value()));
  }

  bool hasRows() const { return !row_.empty(); }

  Group members() const {
    return llvm::map_to_vector<2>(llvm::reverse(llvm::make_first_range(loops_)),
                                  llvm::CastTo<Statement>);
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

  void add(Statement statement, Indices loops) {
    loops_[statement] = std::move(loops);
    for (const Value input : statement.getDpsInputs()) {
      auto producer = input.getDefiningOp<Statement>();
      if (producer && (arbiter_.allows(TENON_FUSION_MEMORY, producer, statement) ||
                       producer == findAnchor(statement, arbiter_)))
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

  bool takesAnchor() const { return takesAnchor_ && !anchor_ && hasRows(); }

  void consider(Statement producer) {
    std::optional<Indices> loops = indicesOf(producer);
    if (!loops)
      return;
    const Indices missing = loopsMissingFrom(*loops);
    if (!isReduction(producer)) {
      // An epilogue stays with its reduction.
      if (!missing.empty() || takesAnchor() || !findAnchor(producer, arbiter_))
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
  bool takesAnchor_;
  const Arbiter &arbiter_;
  SmallVector<int64_t> extents_;
  /// For each member, its loops in terms of the root's.
  llvm::MapVector<Operation *, Indices> loops_;
  std::set<Operation *, IsLater> candidates_;
  /// The root's loops that the row reductions run along.
  Indices row_;
  Statement anchor_;
};

} // namespace

Group findRows(Statement last, bool takesAnchor, const Arbiter &arbiter) {
  // At loop level a row would not fit the registers. There such statements become a chain.
  if (isReduction(last) || arbiter.machineOf(last).level != TENON_LEVEL_TILE)
    return {};
  const RowFinder finder(last, takesAnchor, arbiter);
  return finder.hasRows() ? finder.members() : Group();
}

} // namespace tenon
