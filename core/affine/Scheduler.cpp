#include "core/affine/Scheduler.h"

#include "core/affine/Objective.h"
#include "core/affine/RowProgram.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

using namespace mlir;

namespace tenon::polyhedral {
namespace {

using Node = sdk::ConstraintTree::Node;

bool givesLanes(const Node *node) {
  return llvm::any_of(node->constraints, [](const sdk::Constraint &constraint) {
    return constraint.kind == TENON_CONSTRAINT_LANES ||
           constraint.kind == TENON_CONSTRAINT_CONTIGUOUS;
  });
}

/// Walks a constraint tree depth first. The program holds a row for each node of the path.
class TreeSearch {
public:
  TreeSearch(ArrayRef<sdk::Statement> statements, const sdk::ConstraintTree &tree,
             function_ref<bool(const Band &)> accept)
      : statements_(statements), nodes_(tree.nodes), accept_(accept), program_(statements),
        children_(nodes_.size()) {
    for (auto [index, node] : llvm::enumerate(nodes_))
      (node.parent == TENON_NO_PARENT ? roots_ : children_[node.parent]).push_back(index);
  }

  std::optional<Band> run() {
    if (std::optional<Band> band = tryEach(roots_))
      return band;
    return finish();
  }

private:
  std::optional<Band> tryEach(ArrayRef<unsigned> siblings) {
    for (const unsigned node : siblings) {
      if (budget_ == 0)
        break;
      --budget_;
      if (std::optional<Band> band = tryNode(node))
        return band;
    }
    return std::nullopt;
  }

  std::optional<Band> tryNode(unsigned index) {
    const Node &node = nodes_[index];
    if (givesLanes(&node) && llvm::any_of(path_, givesLanes))
      return std::nullopt;
    const std::optional<Row> row = program_.solve(node.constraints);
    if (!row)
      return std::nullopt;
    program_.push(*row);
    path_.push_back(&node);
    std::optional<Band> band = children_[index].empty() ? finish() : tryEach(children_[index]);
    path_.pop_back();
    program_.pop();
    return band;
  }

  /// Adds the default's rows below the path for as long as there are any, and offers the band.
  std::optional<Band> finish() {
    const std::optional<Row> row = program_.solve({});
    if (!row)
      return offer(bandOfRows());
    program_.push(*row);
    std::optional<Band> band = finish();
    program_.pop();
    return band;
  }

  std::optional<Band> offer(Band band) {
    auto isSame = [&](const Band &other) {
      return other.loops == band.loops && other.lanes == band.lanes;
    };
    if (llvm::any_of(refused_, isSame))
      return std::nullopt;
    if (accept_(band))
      return band;
    refused_.push_back(std::move(band));
    return std::nullopt;
  }

  Band bandOfRows() const {
    SmallVector<SmallVector<unsigned>> loops(statements_.size());
    for (const Row &row : program_.rows())
      for (auto [picked, loop] : llvm::zip_equal(loops, row))
        picked.push_back(loop);
    Band band = bandOf(statements_, loops, statements_.size() == 1 ? lanesLoop() : 0);
    if (!path_.empty())
      band.branch = branchName();
    return band;
  }

  unsigned lanesLoop() const {
    for (auto [node, row] : llvm::zip_first(path_, program_.rows()))
      if (givesLanes(node))
        return row.front();
    return defaultLanes(statements_.front());
  }

  std::string branchName() const {
    SmallVector<StringRef> names;
    for (const Node *node : path_)
      if (!node->name.empty())
        names.push_back(node->name);
    return names.empty() ? "node " + std::to_string(path_.back() - nodes_.data())
                         : llvm::join(names, "/");
  }

  ArrayRef<sdk::Statement> statements_;
  ArrayRef<Node> nodes_;
  function_ref<bool(const Band &)> accept_;
  RowProgram program_;
  SmallVector<unsigned> roots_;
  SmallVector<SmallVector<unsigned>> children_;
  SmallVector<const Node *> path_;
  SmallVector<Band, 0> refused_;
  unsigned budget_ = kNodeBudget;
};

} // namespace

Band bandOf(ArrayRef<sdk::Statement> statements, ArrayRef<SmallVector<unsigned>> loops,
            unsigned lanes) {
  Band band;
  band.loops.assign(loops.begin(), loops.end());
  band.lanes = lanes;
  for (auto [statement, picked] : llvm::zip_equal(statements, loops)) {
    auto rowOf = [&](unsigned loop) {
      auto isPicked = [&](unsigned other) -> int64_t { return other == loop; };
      return AffineRow{llvm::map_to_vector(llvm::seq(statement.loopCount()), isPicked)};
    };
    band.rows.push_back(llvm::map_to_vector<0>(picked, rowOf));
  }
  return band;
}

std::optional<Band> scheduleBand(ArrayRef<sdk::Statement> statements,
                                 const sdk::ConstraintTree &tree,
                                 function_ref<bool(const Band &)> accept) {
  return TreeSearch(statements, tree, accept).run();
}

} // namespace tenon::polyhedral
