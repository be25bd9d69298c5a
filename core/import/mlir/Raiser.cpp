#include "core/import/mlir/Raiser.h"

#include "core/import/CustomOps.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr int64_t kMostEvaluatedElements = 1 << 16;
/// A longer loop stays a loop, which the host steers, unless its body needs the index.
constexpr int64_t kMostUnrolledTrips = 32;

bool isScalar(Type type) {
  return !isa<ShapedType>(type);
}

bool isSupported(Type type) {
  return isa<tosa::shapeType>(type) ||
         ((isScalar(type) || isa<TensorType>(type)) && raisedElementType(type));
}

} // namespace

Type raisedElementType(Type type) {
  const Type element = getElementTypeOrSelf(type);
  if (element.isIndex())
    return IntegerType::get(type.getContext(), 64);
  if (element.isSignedInteger())
    return raisedElementType(IntegerType::get(type.getContext(), element.getIntOrFloatBitWidth()));
  return tn::isElementType(element) && !tn::isStorageType(element) ? element : Type();
}

Raiser::Raiser(Builder &builder, const LinalgFunctions &library)
    : b_(builder), library_(library),
      evaluator_([](BlockArgument) { return std::nullopt; }, kMostEvaluatedElements) {}

Values Raiser::operator[](ValueRange sources) const {
  return llvm::map_to_vector(sources, [&](Value source) { return (*this)[source]; });
}

void Raiser::define(ValueRange sources, ValueRange raised) {
  for (auto [source, value] : llvm::zip(sources, raised))
    raised_[source] = value;
}

void Raiser::checkType(Type declared, Value raised) {
  auto shaped = dyn_cast<ShapedType>(declared);
  const bool fits = elementTypeOf(raised) == raisedElementType(declared) &&
                    (!shaped || !shaped.hasRank() ||
                     succeeded(verifyCompatibleShape(shaped.getShape(), b_.sizesOf(raised))));
  if (!fits)
    (void)b_.refuse("a {0} is expected, but it gets {1}", declared, describe(raised.getType()));
}

Values Raiser::call(func::FuncOp function, ValueRange arguments) {
  const StringRef name = function.getName();
  if (!function.getBody().hasOneBlock())
    (void)b_.refuse("function '{0}' needs a body of one block; an .mlir file of --operators can "
                    "give it one",
                    name);
  else if (llvm::is_contained(callers_, function))
    (void)b_.refuse("function '{0}' calls itself", name);
  else if (arguments.size() != function.getNumArguments())
    (void)b_.refuse("function '{0}' takes {1} arguments, but gets {2}", name,
                    function.getNumArguments(), arguments.size());
  for (auto [type, argument] : llvm::zip(function.getArgumentTypes(), arguments))
    checkType(type, argument);
  if (b_.hasFailed())
    return {};
  callers_.push_back(function);
  const Values results = run(function.front(), arguments);
  callers_.pop_back();
  return results;
}

Values Raiser::run(Block &block, ValueRange arguments) {
  define(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    raise(op);
  return b_.hasFailed() ? Values() : (*this)[block.getTerminator()->getOperands()];
}

void Raiser::iterating(ArrayRef<int64_t> ranges, function_ref<void()> body) {
  const llvm::SaveAndRestore outer(ranges_, Sizes(ranges));
  body();
}

void Raiser::raise(Operation &op) {
  if (b_.hasFailed() || isa<tosa::ConstShapeOp>(op))
    return;
  const Location outer = b_.location();
  const llvm::scope_exit restore([&] { b_.setLocation(outer); });
  b_.setLocation(op.getLoc());
  if (--opsLeft_ < 0)
    (void)b_.refuse("the model's loops and calls expand to more than {0} ops", kMostOps);
  for (const Type type : llvm::concat<const Type>(llvm::to_vector(op.getOperandTypes()),
                                                  llvm::to_vector(op.getResultTypes())))
    if (!isSupported(type))
      (void)b_.refuse("the type {0} is not supported; Tenon takes tensors and scalars of integers "
                      "and floats",
                      type);
  if (b_.hasFailed())
    return;

  const Values results = convert(op);
  if (results.empty() && !(op.getNumResults() == 0 && isa<func::CallOp, scf::IfOp, scf::ForOp>(op)))
    (void)b_.refuse("the op '{0}' is not supported", op.getName());
  for (auto [type, result] : llvm::zip(op.getResultTypes(), results))
    if (!b_.hasFailed())
      checkType(type, result);
  define(op.getResults(), results);
}

Values Raiser::convert(Operation &op) {
  const Values operands = (*this)[op.getOperands()];
  return TypeSwitch<Operation *, Values>(&op)
      .Case([&](func::CallOp call) { return convertCall(call); })
      .Case([&](scf::IfOp branch) { return convertIf(branch); })
      .Case([&](scf::ForOp loop) { return convertFor(loop); })
      .Case([&](linalg::LinalgOp structured) { return raiseLinalgOp(*this, structured); })
      .Case([&](linalg::IndexOp index) {
        return Values{b_.iota(ranges_, static_cast<int64_t>(index.getDim()))};
      })
      .Case([&](affine::AffineApplyOp apply) {
        const AffineMap map = apply.getAffineMap();
        return Values{affine(map.getResult(0), map.getNumDims(), operands)};
      })
      .Case([&](UnrealizedConversionCastOp) {
        const bool isPlain = op.getNumOperands() == 1 && op.getNumResults() == 1;
        return isPlain ? Values{b_.cast(operands[0], raisedElementType(op.getResultTypes()[0]))}
                       : Values();
      })
      .Default([&](Operation *) {
        if (isa<tensor::TensorDialect>(op.getDialect()))
          return raiseTensorOp(*this, op);
        return isa<tosa::TosaDialect>(op.getDialect()) ? raiseTosaOp(*this, op)
                                                       : raiseArithmetic(b_, op, operands);
      });
}

Values Raiser::convertCall(func::CallOp op) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  callee = library_.contains(op.getCallee()) ? library_.at(op.getCallee()) : callee;
  const Values arguments = (*this)[op.getOperands()];
  if (callee.getNumResults() != op.getNumResults())
    (void)b_.refuse("function '{0}' gives {1} results, not {2}", op.getCallee(),
                    callee.getNumResults(), op.getNumResults());
  if (!isCustomName(op.getCallee()) || op.getNumResults() == 0)
    return call(callee, arguments);
  return buildCustomOp(b_, op.getCallee(), arguments, {},
                       [&](ValueRange standIns) { return call(callee, standIns); });
}

Values Raiser::convertIf(scf::IfOp op) {
  const Value condition = (*this)[op.getCondition()];
  if (op.getNumResults() == 0)
    return {};
  if (const std::optional<int64_t> known = peek(condition))
    return run(*known != 0 ? *op.thenBlock() : *op.elseBlock(), {});
  // In a Linalg body the condition differs from one element to the next.
  if (llvm::all_of(op.getResultTypes(), isScalar)) {
    Values results = run(*op.thenBlock(), {});
    const Values others = run(*op.elseBlock(), {});
    for (auto [result, other] : llvm::zip(results, others))
      result = b_.map(Select, {condition, result, other});
    return results;
  }
  auto branch = tn::IfOp::create(b_.ops(), b_.location(), op.getResultTypes(), condition);
  for (auto [region, source] : llvm::zip_equal(branch->getRegions(), op->getRegions())) {
    b_.inBlock(region.emplaceBlock(), [&] {
      const Values yielded = run(source.front(), {});
      tn::YieldOp::create(b_.ops(), b_.location(), yielded);
      for (auto [result, value] : llvm::zip(branch.getResults(), yielded))
        result.setType(value.getType());
    });
  }
  b_.finish(branch);
  return branch.getResults();
}

Values Raiser::convertFor(scf::ForOp op) {
  const Values bounds = (*this)[ValueRange{op.getLowerBound(), op.getUpperBound(), op.getStep()}];
  const auto known = llvm::map_to_vector(bounds, [&](Value bound) { return peek(bound); });
  if (op.getUnsignedCmp() || known[2].value_or(1) <= 0)
    (void)b_.refuse("a loop must have signed bounds and a positive step");
  if (b_.hasFailed() || op.getNumResults() == 0)
    return {};
  if (llvm::is_contained(known, std::nullopt))
    return rollFor(op, bounds[0], bounds[1], bounds[2]);

  const int64_t trips = llvm::divideCeilSigned(*known[1] - *known[0], *known[2]);
  const Type counter = b_.ops().getI32Type();
  // Every target has 32-bit integers to count with.
  if (trips > kMostUnrolledTrips && llvm::isInt<32>(trips) && op.getInductionVar().use_empty())
    return rollFor(op, b_.scalar(counter, 0), b_.scalar(counter, static_cast<double>(trips)),
                   b_.scalar(counter, 1));
  Values carried = (*this)[op.getInitArgs()];
  for (int64_t trip = 0; trip < trips && !b_.hasFailed(); ++trip) {
    const auto index = static_cast<double>(*known[0] + trip * *known[2]);
    carried.insert(carried.begin(), b_.scalar(elementTypeOf(bounds[0]), index));
    carried = run(*op.getBody(), carried);
    if (--opsLeft_ < 0)
      (void)b_.refuse("the loop has too many iterations to unroll");
  }
  return carried;
}

Values Raiser::rollFor(scf::ForOp op, Value first, Value end, Value step) {
  Values initial = {b_.map(Lt, {first, end}), first};
  initial.append((*this)[op.getInitArgs()]);
  auto loop = tn::LoopOp::create(b_.ops(), b_.location(), TypeRange(ValueRange(initial)), initial);
  Block &body = loop.getBodyRegion().emplaceBlock();
  for (const Value value : initial)
    body.addArgument(value.getType(), b_.location());
  b_.inBlock(body, [&] {
    const Values results = run(*op.getBody(), body.getArguments().drop_front());
    const Value next = b_.map(Add, {Value(body.getArgument(1)), step});
    Values yielded = {b_.map(Lt, {next, end}), next};
    yielded.append(results);
    tn::YieldOp::create(b_.ops(), b_.location(), yielded);
  });
  b_.finish(loop);
  return loop.getResults().drop_front(2);
}

std::optional<int64_t> Raiser::peek(Value raised) {
  if (b_.hasFailed() || product(shapeOf(raised).bounds()) != 1 || isFloat(raised))
    return std::nullopt;
  const std::optional<HostTensor> value = evaluator_.valueOf(raised);
  return value ? std::optional(value->get<int64_t>(0)) : std::nullopt;
}

Sizes Raiser::sizes(ArrayRef<OpFoldResult> sources) {
  return llvm::map_to_vector(sources, [&](OpFoldResult source) {
    auto value = dyn_cast<Value>(source);
    const std::optional<int64_t> size = value ? peek((*this)[value]) : getConstantIntValue(source);
    if (!size)
      (void)b_.refuse("a size or an offset depends on what is known only at run time");
    return size.value_or(0);
  });
}

Value Raiser::affine(AffineExpr expression, unsigned dimensions, ValueRange operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return b_.scalar(b_.ops().getI64Type(), static_cast<double>(constant.getValue()));
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return operands[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return operands[dimensions + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expression);
  const Value x = affine(binary.getLHS(), dimensions, operands);
  const Value y = affine(binary.getRHS(), dimensions, operands);
  switch (expression.getKind()) {
  case AffineExprKind::Add:
    return b_.map(Add, {x, y});
  case AffineExprKind::Mul:
    return b_.map(Mul, {x, y});
  case AffineExprKind::Mod:
    return b_.map(Sub, {x, b_.map(Mul, {floorDivide(b_, x, y), y})});
  case AffineExprKind::FloorDiv:
    return floorDivide(b_, x, y);
  default:
    return ceilDivide(b_, x, y);
  }
}

} // namespace tenon::importer
