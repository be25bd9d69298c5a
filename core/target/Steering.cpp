#include "core/target/Steering.h"

#include "core/target/Faults.h"

#include <tenon/sdk/Struct.h>

#include <list>

using namespace mlir;

namespace tenon {
namespace {

/// Points into the group, which must outlive it.
class GroupView {
public:
  explicit GroupView(const sdk::FusionGroup &group) : work_(group.work) {
    work_.struct_size = sizeof(work_);
    for (const std::string &operation : group.operations)
      operations_.push_back(operation.c_str());
    view_ = {sizeof(view_), group.kind, operations_.data(), operations_.size(), &work_};
  }
  GroupView(const GroupView &) = delete;

  const TenonFusionGroup *get() const { return &view_; }

private:
  TenonGroupWork work_;
  SmallVector<const char *> operations_;
  TenonFusionGroup view_{};
};

/// Points into the statements, which must outlive it.
class StatementsView {
public:
  explicit StatementsView(ArrayRef<sdk::Statement> statements) {
    for (const sdk::Statement &statement : statements)
      statements_.push_back({sizeof(TenonStatement), statement.kind, statement.type,
                             view(statement.loops), statement.loops.size(),
                             view(statement.accesses), statement.accesses.size(), statement.perTerm,
                             statement.perResult});
  }
  StatementsView(const StatementsView &) = delete;

  const TenonStatement *get() const { return statements_.data(); }

private:
  const TenonLoop *view(ArrayRef<sdk::Loop> loops) {
    SmallVector<TenonLoop> &views = loops_.emplace_back();
    for (const sdk::Loop &loop : loops)
      views.push_back({sizeof(TenonLoop), loop.extent, loop.kind});
    return views.data();
  }

  const TenonSubscript *view(ArrayRef<sdk::Subscript> subscripts) {
    SmallVector<TenonSubscript> &views = subscripts_.emplace_back();
    for (const sdk::Subscript &subscript : subscripts)
      views.push_back({sizeof(TenonSubscript), subscript.steps.data(), subscript.start});
    return views.data();
  }

  const TenonAccess *view(ArrayRef<sdk::Access> accesses) {
    SmallVector<TenonAccess> &views = accesses_.emplace_back();
    for (const sdk::Access &access : accesses)
      views.push_back({sizeof(TenonAccess), access.tensor, access.flags, access.type,
                       access.strides.data(), access.gatheredLoops, view(access.subscripts),
                       access.subscripts.size()});
    return views.data();
  }

  std::list<SmallVector<TenonLoop>> loops_;
  std::list<SmallVector<TenonSubscript>> subscripts_;
  std::list<SmallVector<TenonAccess>> accesses_;
  SmallVector<TenonStatement, 1> statements_;
};

/// Collects the nodes that a plugin writes, up to the first that cannot be read.
struct TreeReader {
  sdk::ConstraintTree tree;
  sdk::StringSink error;

  void read(const TenonConstraintNode *source) {
    const TenonConstraintNode node = sdk::readStructs(source, 1, "node").front();
    std::vector<sdk::Constraint> constraints;
    for (const TenonConstraint &constraint :
         sdk::readStructs(node.constraints, node.constraint_count, "constraints"))
      constraints.push_back({constraint.kind, constraint.statement, constraint.argument});
    tree.nodes.push_back({sdk::readString(node.name), node.parent, std::move(constraints)});
  }

  static void add(void *context, const TenonConstraintNode *node) noexcept {
    auto *reader = static_cast<TreeReader *>(context);
    if (reader->error.text().empty())
      sdk::guard(reader->error.get(), [&] { reader->read(node); });
  }
};

llvm::Error checkIndex(StringRef what, uint32_t index, size_t count) {
  if (index < count)
    return llvm::Error::success();
  return fault("it names {0} {1}, but the last is {2}", what, index, int64_t(count) - 1);
}

llvm::Error checkConstraint(const sdk::Constraint &constraint,
                            ArrayRef<sdk::Statement> statements) {
  if (llvm::Error error = checkIndex("statement", constraint.statement, statements.size()))
    return error;
  const sdk::Statement &statement = statements[constraint.statement];
  switch (constraint.kind) {
  case TENON_CONSTRAINT_ITERATOR:
    return checkIndex("loop", constraint.argument, statement.loops.size());
  case TENON_CONSTRAINT_SAME_LOOP:
    return checkIndex("statement", constraint.argument, statements.size());
  case TENON_CONSTRAINT_CONTIGUOUS:
    return checkIndex("access", constraint.argument, statement.accesses.size());
  case TENON_CONSTRAINT_PARALLEL:
  case TENON_CONSTRAINT_LANES:
  case TENON_CONSTRAINT_INTRINSIC_M:
  case TENON_CONSTRAINT_INTRINSIC_N:
  case TENON_CONSTRAINT_INTRINSIC_K:
    return llvm::Error::success();
  default:
    return fault("it has a constraint of the unknown kind {0}", constraint.kind);
  }
}

llvm::Error checkNode(const sdk::ConstraintTree::Node &node, size_t index,
                      ArrayRef<sdk::Statement> statements) {
  if (node.parent != TENON_NO_PARENT && node.parent >= index)
    return fault("its parent {0} is not an earlier node", node.parent);
  for (const sdk::Constraint &constraint : node.constraints)
    if (llvm::Error error = checkConstraint(constraint, statements))
      return error;
  return llvm::Error::success();
}

llvm::Error nodeFault(size_t index, StringRef reason) {
  return fault("node {0} of its constraint tree is invalid: {1}", index, reason);
}

} // namespace

llvm::Expected<TenonFusionVerdict> askFusionVerdict(const TenonScheduleTable &table,
                                                    TenonCompiler *compiler, TenonFusionLayer layer,
                                                    const sdk::FusionGroup &producer,
                                                    const sdk::FusionGroup &consumer) {
  TenonFusionVerdict verdict = TENON_VERDICT_DEFAULT;
  if (!table.fusion_verdict)
    return verdict;
  const GroupView first(producer);
  const GroupView second(consumer);
  auto ask = [&](const TenonSink *error) {
    return table.fusion_verdict(compiler, layer, first.get(), second.get(), &verdict, error);
  };
  if (llvm::Error error = callPlugin("its fusion rule", ask))
    return error;
  if (verdict > TENON_VERDICT_VETO)
    return fault("its fusion rule gave the unknown verdict {0}", verdict);
  return verdict;
}

llvm::Expected<sdk::ConstraintTree> askConstraintTree(const TenonScheduleTable &table,
                                                      TenonCompiler *compiler,
                                                      ArrayRef<sdk::Statement> statements) {
  if (!table.constraint_tree)
    return sdk::ConstraintTree();
  const StatementsView view(statements);
  TreeReader reader;
  const TenonTreeSink sink{&reader, TreeReader::add};
  auto ask = [&](const TenonSink *error) {
    return table.constraint_tree(compiler, view.get(), statements.size(), &sink, error);
  };
  if (llvm::Error error = callPlugin("building its constraint tree", ask))
    return error;
  if (!reader.error.text().empty())
    return nodeFault(reader.tree.nodes.size(), reader.error.text());
  for (auto [index, node] : llvm::enumerate(reader.tree.nodes))
    if (llvm::Error error = checkNode(node, index, statements))
      return nodeFault(index, toString(std::move(error)));
  return std::move(reader.tree);
}

} // namespace tenon
