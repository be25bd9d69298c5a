#include "DotProducts.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>

using namespace mlir;

namespace tenon::cpu {
namespace {

constexpr unsigned kLaneBits = 32;

int64_t lengthOf(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

/// Cuts or repeats the elements of a vector.
Value resize(ImplicitLocOpBuilder &builder, Value vector, int64_t length) {
  if (lengthOf(vector) == length)
    return vector;
  const auto mask =
      llvm::map_to_vector(llvm::seq(length), [&](int64_t lane) { return lane % lengthOf(vector); });
  return vector::ShuffleOp::create(builder, vector, vector, mask);
}

StringRef pairSumOf(int64_t lanes) {
  if (lanes == 16)
    return "llvm.x86.avx512.pmaddw.d.512";
  return lanes == 8 ? "llvm.x86.avx2.pmadd.wd" : "llvm.x86.sse2.pmadd.wd";
}

/// A pair of products before their pair of sums keeps more of x86's units busy than turns do.
void delaySum(ImplicitLocOpBuilder &builder, vector::ContractionOp op) {
  Operation *next = op->getNextNode();
  while (next && !isa<vector::ContractionOp>(next))
    next = next->getNextNode();
  auto partner = dyn_cast_if_present<vector::ContractionOp>(next);
  if (partner && partner.getRhs() == op.getRhs() && partner.getAcc() != op.getResult())
    builder.setInsertionPointAfter(partner);
}

Value lower(vector::ContractionOp op, const sdk::Intrinsic &dot) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  const Type operand = builder.getIntegerType(kLaneBits / dot.k);
  const auto factors = VectorType::get(int64_t{dot.n} * dot.k, operand);
  const auto sums = VectorType::get(dot.n, builder.getIntegerType(kLaneBits));
  auto convert = [&](Value vector) -> Value {
    const auto type = VectorType::get(lengthOf(vector), operand);
    if (dot.operandType == TENON_TYPE_U8)
      return arith::TruncIOp::create(builder, type, vector);
    return type == vector.getType() ? vector : arith::ExtSIOp::create(builder, type, vector);
  };

  const Value rows = op.getLhs().getDefiningOp<vector::ShapeCastOp>().getSource();
  const Value lhs = resize(builder, convert(rows), factors.getNumElements());
  // As one lane, the terms are broadcast by their load.
  const Value lane = vector::BitCastOp::create(builder, VectorType::get(1, sums.getElementType()),
                                               convert(op.getRhs()));
  const Value rhs = vector::BitCastOp::create(builder, factors, resize(builder, lane, dot.n));
  auto call = [&](StringRef name, ValueRange arguments) -> Value {
    return LLVM::CallIntrinsicOp::create(builder, sums, builder.getStringAttr(name), arguments)
        .getResult(0);
  };

  const Value total = resize(builder, op.getAcc(), dot.n);
  auto add = [&]() -> Value {
    if (dot.operandType == TENON_TYPE_I8)
      return call("llvm.aarch64.neon.sdot", {total, lhs, rhs});
    if (dot.operandType == TENON_TYPE_U8)
      return call("llvm.x86.avx512.vpdpbusd.512", {total, rhs, lhs});
    const Value pairs = call(pairSumOf(dot.n), {lhs, rhs});
    delaySum(builder, op);
    return arith::AddIOp::create(builder, total, pairs);
  };
  return resize(builder, add(), lengthOf(op.getAcc()));
}

class LowerDotProducts : public PassWrapper<LowerDotProducts, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerDotProducts)

  explicit LowerDotProducts(const sdk::Intrinsic &dot) : dot_(dot) {}

  StringRef getArgument() const override { return "cpu-lower-dot-products"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, LLVM::LLVMDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    getOperation().walk([&](vector::ContractionOp op) {
      op.replaceAllUsesWith(lower(op, dot_));
      op.erase();
    });
  }

private:
  sdk::Intrinsic dot_;
};

} // namespace

std::unique_ptr<Pass> createLowerDotProductsPass(const sdk::Intrinsic &dot) {
  return std::make_unique<LowerDotProducts>(dot);
}

} // namespace tenon::cpu
