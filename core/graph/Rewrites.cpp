#include "core/graph/Rewrites.h"

#include "core/tn/Constants.h"

#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

using namespace mlir;

namespace tenon::graph {

LogicalResult applyPatterns(Operation *root, RewritePatternSet patterns,
                            RewriterBase::Listener *listener) {
  // Rewrites push ops forward, so one sweep from the top does nearly all the work.
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setMaxIterations(GreedyRewriteConfig::kNoLimit);
  config.setListener(listener);
  return applyPatternsGreedily(root, std::move(patterns), config);
}

Value createSplat(OpBuilder &builder, Location location, RankedTensorType type, TypedAttr scalar) {
  Value constant = tn::ConstantOp::create(builder, location, tn::scalarValue(scalar));
  if (type.getRank() == 0)
    return constant;
  return tn::BroadcastOp::create(builder, location, type, constant, ArrayRef<int64_t>());
}

RankedTensorType staticTypeOf(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && !tn::isBounded(type) ? type : nullptr;
}

} // namespace tenon::graph
