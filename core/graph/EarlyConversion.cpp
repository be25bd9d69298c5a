#include "core/graph/EarlyConversion.h"

#include "core/tn/Constants.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace tenon::graph {

ValueRange selectedOperands(Operation *op) {
  auto isExtremum = [](tn::MapKind kind) {
    return kind == tn::MapKind::Max || kind == tn::MapKind::Min;
  };
  size_t count = TypeSwitch<Operation *, size_t>(op)
                     .Case<tn::BroadcastOp, tn::GatherOp, tn::PadOp, tn::ReshapeOp, tn::SliceOp,
                           tn::TransposeOp>([](auto) { return 1; })
                     .Case([](tn::ConcatOp concat) { return concat.getInputs().size(); })
                     .Case([&](tn::MapOp map) { return isExtremum(map.getKind()) ? 2 : 0; })
                     .Case<tn::ReduceOp, tn::WindowOp>([&](auto reduction) {
                       return isExtremum(tn::combinerOf(reduction.getKind())) ? 1 : 0;
                     })
                     .Default(size_t{0});
  return op->getOperands().take_front(count);
}

ValueRange EarlyConversion::sourcesOf(Value x) const {
  Operation *op = x.getDefiningOp();
  if (!op || undo_(x))
    return {};
  // These drop elements, which are not worth converting at run time.
  if (isa<tn::GatherOp, tn::SliceOp>(op) && !undo_(op->getOperand(0)) &&
      !op->getOperand(0).getDefiningOp<tn::ConstantOp>())
    return {};
  return selectedOperands(op);
}

Value EarlyConversion::build(Value x) const {
  if (Value original = undo_(x))
    return original;
  OpBuilder builder(x.getContext());
  builder.setInsertionPointAfterValue(x);
  // The extents of the model's inputs are known only after these.
  while (isa<tn::BindOp>(*builder.getInsertionPoint()))
    builder.setInsertionPointAfter(&*builder.getInsertionPoint());
  // An input is no node of the model, so its conversion belongs to one that reads it.
  Expressions e(builder, x.getDefiningOp() ? x.getLoc() : x.user_begin()->getLoc());
  ValueRange sources = sourcesOf(x);
  if (sources.empty())
    return apply_(e, x);

  Value result =
      e.redo(x.getDefiningOp(),
             llvm::map_to_vector(sources, [&](Value source) { return converted_.at(source); }));
  if (auto pad = result.getDefiningOp<tn::PadOp>())
    pad.setValueAttr(tn::splatValue(e.folded(apply_(e, e.scalar(pad.getValue())))));
  return result;
}

Value EarlyConversion::convert(Value x) {
  // A model can be deeper than the call stack.
  SmallVector<Value> wanted = {x};
  while (!wanted.empty()) {
    Value next = wanted.back();
    size_t depth = wanted.size();
    llvm::copy_if(sourcesOf(next), std::back_inserter(wanted),
                  [&](Value source) { return !converted_.contains(source); });
    if (wanted.size() > depth)
      continue;
    if (!converted_.contains(next))
      converted_.try_emplace(next, build(next));
    wanted.pop_back();
  }
  return converted_.at(x);
}

} // namespace tenon::graph
