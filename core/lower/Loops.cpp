#include "core/lower/Loops.h"

#include "core/lower/VectorArithmetic.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace tenon {

Values emitLoop(ImplicitLocOpBuilder &builder, Value begin, Value end, ValueRange initial,
                function_ref<Values(Value, ValueRange)> body) {
  auto buildBody = [&](OpBuilder &nested, Location, Value index, ValueRange carried) {
    const OpBuilder::InsertionGuard guard(builder);
    builder.restoreInsertionPoint(nested.saveInsertionPoint());
    scf::YieldOp::create(builder, body(index, carried));
  };
  const Value step = arith::ConstantIndexOp::create(builder, 1);
  return scf::ForOp::create(builder, begin, end, step, initial, buildBody).getResults();
}

void emitLoop(ImplicitLocOpBuilder &builder, Value begin, Value end,
              function_ref<void(Value)> body) {
  emitLoop(builder, begin, end, {}, [&](Value index, ValueRange) {
    body(index);
    return Values();
  });
}

void emitIf(ImplicitLocOpBuilder &builder, Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(builder, condition);
  const OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  body();
}

std::pair<Value, Value> runOf(ImplicitLocOpBuilder &builder, int64_t total, Value part,
                              int64_t length) {
  const Value step = arith::ConstantIndexOp::create(builder, length);
  const Value begin = builder.createOrFold<arith::MulIOp>(part, step);
  const Value end = builder.createOrFold<arith::AddIOp>(begin, step);
  const Value last = arith::ConstantIndexOp::create(builder, total);
  return {begin, builder.createOrFold<arith::MinSIOp>(end, last)};
}

void forEachInRun(ImplicitLocOpBuilder &builder, int64_t total, Value part, int64_t length,
                  function_ref<void(Value)> body) {
  if (length == 1)
    return body(part);
  const auto [begin, end] = runOf(builder, total, part, length);
  emitLoop(builder, begin, end, body);
}

Values splitNumber(ImplicitLocOpBuilder &builder, Value number, ArrayRef<int64_t> counts) {
  Values digits(counts.size());
  int64_t left = llvm::product_of(counts);
  for (auto [digit, count] : llvm::zip_equal(llvm::reverse(digits), llvm::reverse(counts))) {
    const Value base = arith::ConstantIndexOp::create(builder, count);
    const bool isFirst = count > 1 && count == left;
    digit = isFirst ? number : builder.createOrFold<arith::RemUIOp>(number, base);
    number = builder.createOrFold<arith::DivUIOp>(number, base);
    left /= count;
  }
  return digits;
}

std::pair<Value, Value> evenShare(ImplicitLocOpBuilder &builder, Value total, Value part,
                                  Value parts) {
  const Value scaledBegin = builder.createOrFold<arith::MulIOp>(part, total);
  const Value scaledEnd = builder.createOrFold<arith::AddIOp>(scaledBegin, total);
  return {builder.createOrFold<arith::DivUIOp>(scaledBegin, parts),
          builder.createOrFold<arith::DivUIOp>(scaledEnd, parts)};
}

func::FuncOp createLoopKernel(func::FuncOp original, ArrayRef<ShapedType> buffers) {
  ImplicitLocOpBuilder builder(original.getLoc(), original);
  SmallVector<Type> arguments;
  for (const ShapedType type : buffers)
    arguments.push_back(
        MemRefType::get(type.getNumElements(), storageTypeOf(type.getElementType())));
  arguments.append(2, builder.getIndexType());

  auto function =
      func::FuncOp::create(builder, original.getName(), builder.getFunctionType(arguments, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  func::ReturnOp::create(builder);
  return function;
}

void setGrid(func::FuncOp function, int64_t workgroups, int64_t inputs) {
  Builder builder(function);
  function->setAttr(kWorkgroupsAttr, builder.getI64IntegerAttr(workgroups));
  function->setAttr(kInputsAttr, builder.getI64IntegerAttr(inputs));
}

} // namespace tenon
