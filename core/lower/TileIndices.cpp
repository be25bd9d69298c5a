#include "core/lower/TileIndices.h"

using namespace mlir;

namespace tenon {
namespace {

std::optional<int64_t> knownValue(Value index) {
  auto constant = index.getDefiningOp<tile::ConstantOp>();
  return constant ? std::optional(constant.getValueAttr().getInt()) : std::nullopt;
}

} // namespace

Value TileIndices::constant(int64_t value) {
  return tile::ConstantOp::create(builder_, builder_.getIndexType(), value);
}

Value TileIndices::apply(StringRef kind, Value lhs, Value rhs,
                         function_ref<int64_t(int64_t, int64_t)> fold) {
  if (knownValue(lhs) && knownValue(rhs))
    return constant(fold(*knownValue(lhs), *knownValue(rhs)));
  return tile::IndexOp::create(builder_, builder_.getIndexType(), kind, lhs, rhs);
}

Value TileIndices::add(Value lhs, Value rhs) {
  if (knownValue(lhs) == 0)
    return rhs;
  return knownValue(rhs) == 0 ? lhs : apply("add", lhs, rhs, std::plus());
}

Value TileIndices::sub(Value lhs, Value rhs) {
  return knownValue(rhs) == 0 ? lhs : apply("sub", lhs, rhs, std::minus());
}

Value TileIndices::max(Value lhs, Value rhs) {
  return apply("max", lhs, rhs, [](int64_t a, int64_t b) { return std::max(a, b); });
}

Value TileIndices::mul(Value lhs, int64_t rhs) {
  if (rhs == 0)
    return constant(0);
  return rhs == 1 ? lhs : apply("mul", lhs, constant(rhs), std::multiplies());
}

Value TileIndices::div(Value lhs, int64_t rhs) {
  return rhs == 1 ? lhs : apply("div", lhs, constant(rhs), std::divides());
}

Value TileIndices::rem(Value lhs, int64_t rhs) {
  return rhs == 1 ? constant(0) : apply("rem", lhs, constant(rhs), std::modulus());
}

std::pair<Value, Value> TileIndices::evenShare(int64_t total, Value part, int64_t parts) {
  const Value scaled = mul(part, total);
  return {div(scaled, parts), div(add(scaled, constant(total)), parts)};
}

SmallVector<Value> TileIndices::delinearize(Value number, ArrayRef<int64_t> shape) {
  SmallVector<Value> indices(shape.size(), constant(0));
  int64_t rest = llvm::product_of(shape);
  for (auto [index, size] : llvm::zip_equal(llvm::reverse(indices), llvm::reverse(shape))) {
    if (size == 1)
      continue;
    index = size == rest ? number : rem(number, size);
    number = div(number, size);
    rest /= size;
  }
  return indices;
}

void TileIndices::loop(Value begin, Value end, function_ref<void(Value)> body) {
  if (knownValue(begin) && knownValue(end) == *knownValue(begin) + 1)
    return body(begin);
  auto loop = tile::ForOp::create(builder_, begin, end);
  const OpBuilder::InsertionGuard guard(builder_);
  Block *block =
      builder_.createBlock(&loop.getBodyRegion(), {}, builder_.getIndexType(), builder_.getLoc());
  body(block->getArgument(0));
}

void TileIndices::ifEqual(Value lhs, Value rhs, function_ref<void()> then,
                          function_ref<void()> otherwise) {
  if (knownValue(lhs) && knownValue(rhs)) {
    if (const function_ref<void()> taken = knownValue(lhs) == knownValue(rhs) ? then : otherwise)
      taken();
    return;
  }
  auto branch = tile::IfOp::create(builder_, lhs, rhs);
  const OpBuilder::InsertionGuard guard(builder_);
  builder_.createBlock(&branch.getThenRegion());
  then();
  builder_.createBlock(&branch.getElseRegion());
  if (otherwise)
    otherwise();
}

void hoistIndices(tile::KernelOp kernel) {
  SmallVector<Operation *> indices;
  kernel.walk([&](Operation *op) {
    if (isa<tile::ConstantOp, tile::IndexOp>(op))
      indices.push_back(op);
  });
  for (Operation *index : indices) {
    auto isInvariantIn = [&](Operation *parent) {
      return llvm::none_of(index->getOperands(), [&](Value operand) {
        return parent->isAncestor(operand.getParentBlock()->getParentOp());
      });
    };
    Operation *outermost = nullptr;
    for (Operation *parent = index->getParentOp(); parent != kernel && isInvariantIn(parent);
         parent = parent->getParentOp())
      if (isa<tile::ForOp>(parent))
        outermost = parent;
    if (outermost)
      index->moveBefore(outermost);
  }
}

} // namespace tenon
