// Contents flow from the inputs to the outputs, and demands flow back.
#include "core/graph/FloatRoles.h"

#include "core/graph/EarlyConversion.h"
#include "core/graph/Matching.h"
#include "core/graph/Quantization.h"
#include "core/tn/Constants.h"

#include <mlir/IR/TypeUtilities.h>

#include <cmath>

using namespace mlir;

namespace tenon::graph {
namespace {

using enum tn::MapKind;
using enum Content;

/// A smaller constant is a list of particular numbers, and not an embedding table.
constexpr int64_t kSmallestTable = 1024;

bool isNamed(Operation *op, std::initializer_list<StringRef> names) {
  auto composite = dyn_cast<tn::CompositeOp>(op);
  return composite && llvm::is_contained(names, composite.getName());
}

bool normalizes(Operation *op) {
  return isNamed(op, {"group_norm", "layer_norm", "rms_norm", "softmax"});
}

bool isOpaque(Operation *op) {
  auto composite = dyn_cast<tn::CompositeOp>(op);
  return op->getNumRegions() == 0 || (composite && !isTransparent(composite));
}

/// The op whose elements `value` repeats or rearranges, if it is an `OpTy`.
template <typename OpTy>
OpTy sourceOf(Value value) {
  while (isa_and_present<tn::BroadcastOp, tn::ReshapeOp, tn::TransposeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value.getDefiningOp<OpTy>();
}

bool isExponential(Value value) {
  auto map = sourceOf<tn::MapOp>(value);
  return map && map.getKind() == Exp;
}

/// Whether `part` is among the terms that `total` adds up.
bool isTermOf(Value part, Value total) {
  auto isSumOfPart = [&](Value x) {
    auto reduce = sourceOf<tn::ReduceOp>(x);
    return x == part || (reduce && reduce.getInput() == part);
  };
  auto add = sourceOf<tn::MapOp>(total);
  return add && add.getKind() == Add ? llvm::any_of(add.getInputs(), isSumOfPart)
                                     : isSumOfPart(total);
}

/// Whether `value` is `x - max(x)` and only an exponential reads it, which then is at most 1.
bool isShiftedExponent(Value value) {
  auto difference = value.getDefiningOp<tn::MapOp>();
  auto reader = value.hasOneUse() ? dyn_cast<tn::MapOp>(*value.user_begin()) : nullptr;
  if (!difference || difference.getKind() != Sub || !reader || reader.getKind() != Exp)
    return false;
  auto maximum = sourceOf<tn::ReduceOp>(difference.getOperand(1));
  return maximum && maximum.getKind() == tn::ReduceKind::Max &&
         maximum.getInput() == difference.getOperand(0);
}

/// Whether `op` adds up squares or the powers of a softmax, of which only the largest count.
bool isNorm(Operation *op) {
  auto terms = isa<tn::ReduceOp>(op) ? sourceOf<tn::MapOp>(op->getOperand(0)) : nullptr;
  if (!terms || cast<tn::ReduceOp>(op).getKind() != tn::ReduceKind::Sum)
    return false;
  Value x = terms.getInputs().front();
  Value y = terms.getInputs().back();
  return (terms.getKind() == Mul && x == y) || (terms.getKind() == Pow && splatNumber(y) == 2) ||
         (terms.getKind() == Exp && isShiftedExponent(x));
}

/// Whether a tiny element of the operand at `index` can decide `op`'s result.
bool magnifies(tn::MapOp op, unsigned index) {
  if (op.getKind() == Pow)
    return index == 0 && splatNumber(op.getOperand(1)).value_or(0) < 1;
  return op.getKind() == Log || op.getKind() == Sqrt || (op.getKind() == Div && index == 1);
}

/// What `op` asks of the operand at `index`, whatever becomes of its result.
Demand ownDemand(tn::MapOp op, unsigned index) {
  Value x = op.getInputs().front();
  Value y = op.getInputs().back();
  if (llvm::is_contained({Floor, Ceil, Round, Rem, Sin, Cos, Bitcast}, op.getKind()) ||
      (op.getKind() == Cast && !getElementTypeOrSelf(op).isFloat()))
    return Demand::Exact;
  if (magnifies(op, index))
    return Demand::Relative;
  if (op.getKind() == Pow && index == 1)
    return Demand::Precise;
  bool comparesTensors =
      tn::isComparison(op.getKind()) && x != y && !splatNumber(x) && !splatNumber(y);
  bool isExponent = op.getKind() == Exp ? !isShiftedExponent(x) : isShiftedExponent(op);
  return comparesTensors || isExponent ? Demand::Precise : Demand::None;
}

/// What `operand`'s owner asks of it, if `asked` is asked of that op's results.
Demand demandThrough(OpOperand &operand, Demand asked) {
  Operation *op = operand.getOwner();
  if (isa<func::ReturnOp>(op))
    return Demand::Output;
  if (isa<tn::ContractOp, tn::ConvolveOp>(op))
    return asked >= Demand::Relative ? Demand::Precise : Demand::None;
  if (isNamed(op, {"grid_sample"}) && operand.getOperandNumber() == 1)
    return Demand::Exact;
  if (asked == Demand::Output && selectedOperands(op).empty())
    asked = Demand::None;
  if (isNamed(op, {kQuantize, "log_softmax"}))
    return Demand::Precise;
  if (asked == Demand::Relative && isNorm(op))
    return Demand::None;
  auto map = dyn_cast<tn::MapOp>(op);
  if (!map)
    return asked;
  // An exponent that vanishes does no harm.
  if (asked == Demand::Relative && map.getKind() == Exp)
    return Demand::Precise;
  return std::max(asked, ownDemand(map, operand.getOperandNumber()));
}

} // namespace

bool isTransparent(tn::CompositeOp op) {
  return normalizes(op) || isNamed(op, {"attention", "gelu", "packed_matmul", "rotary_embedding"});
}

FloatRoles::FloatRoles(Block &model, FloatType narrow)
    : smallest_(APFloat::getSmallestNormalized(narrow.getFloatSemantics()).convertToDouble()),
      largest_(APFloat::getLargest(narrow.getFloatSemantics()).convertToDouble()) {
  findContents(model);
  findDemands(model);
}

Content FloatRoles::joined(ValueRange values) const {
  Content content = Constant;
  for (Value value : values)
    if (getElementTypeOrSelf(value).isF32())
      content = std::max(content, contentOf(value));
  return content;
}

Content FloatRoles::contentOfConstant(tn::ConstantOp op) const {
  const AsmResourceBlob bytes = tn::constantBytes(op);
  float magnitude = 0;
  for (float element : bytes.getDataAs<float>())
    magnitude = std::max(magnitude, std::isfinite(element) ? std::abs(element) : 0);
  if (magnitude > largest_)
    return Wide;
  if (magnitude == 0 || magnitude >= smallest_)
    return Constant;
  // One tiny number is an epsilon, which must reach the root or the division that it guards.
  return splatNumber(op) ? Power : Faint;
}

Content FloatRoles::contentOfScaled(Value x, double factor) const {
  Content content = std::max(contentOf(x), Plain);
  if (std::abs(factor) > largest_)
    return Wide;
  bool isMean = x.getDefiningOp<tn::ReduceOp>() && std::abs(factor) <= 1;
  bool isModest = std::abs(factor) >= smallest_ && factor * factor <= largest_;
  return isMean || isModest ? content : std::max(content, Power);
}

Content FloatRoles::contentOfQuotient(Value x, Value y) const {
  Content content = std::max(joined({x, y}), Plain);
  // A division by a power normalizes, unless nothing ties the two together.
  bool isBounded = contentOf(x) == Power ? isTermOf(x, y) : !isExponential(y);
  if (content == Power && contentOf(y) == Power && isBounded)
    return std::clamp(contentOf(x), Plain, Activation);
  return contentOf(y) == Activation ? std::max(content, Power) : content;
}

Content FloatRoles::contentOfMap(tn::MapOp op) const {
  Value x = op.getInputs().front();
  Value y = op.getInputs().back();
  Content content = std::max(joined(op.getInputs()), Plain);
  Content grown = std::max(content, Power);
  std::optional<double> number = splatNumber(y);
  switch (op.getKind()) {
  case Bitcast:
  case Cast: {
    Type from = getElementTypeOrSelf(x);
    return from.getIntOrFloatBitWidth() > (from.isFloat() ? 16U : 8U) ? Wide : Plain;
  }
  case Sub:
    return isShiftedExponent(op) ? Activation : content;
  case Exp:
    return isShiftedExponent(x) ? Activation : Power;
  case Pow:
    return grown;
  case Mul:
    if (std::optional<double> factor = number ? number : splatNumber(x))
      return contentOfScaled(number ? x : y, *factor);
    return x == y ? grown : content;
  case Div:
    return number ? contentOfScaled(x, 1 / *number) : contentOfQuotient(x, y);
  case Log:
    return content == Power ? Plain : content;
  case Sqrt:
    return content == Power && !isExponential(x) ? Plain : content;
  case Cos:
  case Erf:
  case Sin:
  case Tanh:
    return std::min(content, Activation);
  case Max:
  case Min:
    // A limit that lets everything through, as Clip's default does.
    return number && (op.getKind() == Min ? *number : -*number) > largest_
               ? std::max(contentOf(x), Plain)
               : content;
  case Select:
    // As in ELU, a choice between an activation and a power of it is there to bound the power.
    return content == Power && std::min(contentOf(op.getOperand(1)), contentOf(y)) == Activation
               ? Activation
               : content;
  default:
    return content;
  }
}

Content FloatRoles::contentOfResult(Operation *op) const {
  if (auto constant = dyn_cast<tn::ConstantOp>(op))
    return contentOfConstant(constant);
  if (auto map = dyn_cast<tn::MapOp>(op))
    return contentOfMap(map);
  if (isa<tn::IotaOp>(op))
    return Wide;
  Content content = joined(op->getOperands());
  bool embeds = isa<tn::GatherOp>(op) && content == Constant &&
                typeOf(op->getOperand(0)).getNumElements() >= kSmallestTable;
  if (embeds || isa<tn::ContractOp, tn::ConvolveOp>(op))
    return std::max(content, Activation);
  if (auto pad = dyn_cast<tn::PadOp>(op)) {
    double border = cast<FloatAttr>(pad.getValue()).getValueAsDouble();
    return std::isfinite(border) && std::abs(border) > largest_ ? Wide : content;
  }
  if (!selectedOperands(op).empty())
    return content;
  auto reduce = dyn_cast<tn::ReduceOp>(op);
  if (reduce && reduce.getKind() == tn::ReduceKind::Sum)
    return content <= Activation ? Plain : content;
  bool grows = reduce || isa<tn::ScanOp>(op) || isNamed(op, {"cosh", "dft", "sinh", "tan"});
  return std::max(content, grows ? Power : Plain);
}

void FloatRoles::findContentsOfRegions(Operation *op) {
  for (Region &region : op->getRegions()) {
    // What a loop carries starts as a constant at most, and need not stay one.
    Content least = isa<tn::LoopOp>(op) ? Plain : Constant;
    for (auto [argument, operand] : llvm::zip(region.getArguments(), op->getOperands()))
      contents_[argument] = std::max(contentOf(operand), least);
    findContents(region.front());
    for (auto [result, yielded] : llvm::zip(op->getResults(), region.front().back().getOperands()))
      contents_[result] =
          normalizes(op) ? Activation : std::max(contentOf(result), contentOf(yielded));
  }
}

void FloatRoles::findContents(Block &block) {
  for (Operation &op : block) {
    if (!isOpaque(&op)) {
      findContentsOfRegions(&op);
      continue;
    }
    for (Value result : op.getResults())
      if (getElementTypeOrSelf(result).isF32())
        contents_[result] = contentOfResult(&op);
  }
}

void FloatRoles::raise(Value value, Demand demand) {
  if (getElementTypeOrSelf(value).isF32())
    demands_[value] = std::max(demandOn(value), demand);
}

void FloatRoles::findDemandsOfRegions(Operation *op) {
  // Branches and loops keep their types.
  Demand least = isa<tn::CompositeOp>(op) ? Demand::None : Demand::Output;
  for (Region &region : op->getRegions()) {
    for (auto [result, yielded] : llvm::zip(op->getResults(), region.front().back().getOperands()))
      raise(yielded, std::max(demandOn(result), least));
    findDemands(region.front());
    for (auto [argument, operand] : llvm::zip(region.getArguments(), op->getOperands()))
      raise(operand, std::max(demandOn(argument), least));
  }
}

void FloatRoles::findDemands(Block &block) {
  for (Operation &op : llvm::reverse(block)) {
    if (!isOpaque(&op)) {
      findDemandsOfRegions(&op);
      continue;
    }
    Demand asked = Demand::None;
    for (Value result : op.getResults())
      asked = std::max(asked, demandOn(result));
    for (OpOperand &operand : op.getOpOperands())
      raise(operand.get(), demandThrough(operand, asked));
  }
}

} // namespace tenon::graph
