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

} // namespace tenon
