#include "core/import/Drafts.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

using namespace mlir;

namespace tenon::importer {

void Drafts::keep(Block &block, ValueRange values, Region &region) {
  OpBuilder ops(builder_.ops().getContext());
  ops.setInsertionPointToEnd(&block);
  tn::YieldOp::create(ops, builder_.location(), values);
  region.getBlocks().splice(region.end(), blocks_.getBlocks(), &block);
}

std::optional<Problem> Drafts::buildAside(Block &block, function_ref<void()> build) {
  Location location = builder_.location();
  Problem problem{location, ""};
  if (builder_.hasFailed())
    return problem;

  ScopedDiagnosticHandler holdBack(location.getContext(), [&](Diagnostic &error) {
    problem = {error.getLocation(), error.str()};
  });
  builder_.inBlock(block, build);
  builder_.setLocation(location);
  if (!builder_.hasFailed())
    return std::nullopt;
  builder_.clearFailure();
  return problem;
}

std::optional<Problem> Drafts::attempt(function_ref<void()> build) {
  Block &draft = newBlock();
  std::optional<Problem> problem = buildAside(draft, build);
  if (!problem) {
    Block::OpListType &kept = builder_.ops().getInsertionBlock()->getOperations();
    kept.splice(kept.end(), draft.getOperations());
  }
  return problem;
}

LogicalResult Drafts::report(const Problem &problem) {
  builder_.setLocation(problem.location);
  return builder_.refuse("{0}", problem.message);
}

void Drafts::warn(const Twine &message) {
  warnings_.push_back(
      {builder_.integers({}).getDefiningOp(), builder_.ops().getStringAttr(message)});
}

void Drafts::reportWarnings() const {
  DenseSet<std::pair<Location, StringAttr>> reported;
  for (auto [marker, message] : warnings_)
    if (marker->getParentOfType<func::FuncOp>() &&
        reported.insert({marker->getLoc(), message}).second)
      emitWarning(marker->getLoc(), message.getValue());
}

} // namespace tenon::importer
