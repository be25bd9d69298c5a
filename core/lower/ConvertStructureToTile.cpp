#include "core/lower/Lower.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace tenon {
namespace {

/// Empty if `op` is not index arithmetic. No dividend is negative, so signedness does not matter.
StringRef indexKindOf(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](arith::AddIOp) { return "add"; })
      .Case([](arith::SubIOp) { return "sub"; })
      .Case([](arith::MulIOp) { return "mul"; })
      .Case([](arith::DivUIOp) { return "div"; })
      .Case([](arith::RemUIOp) { return "rem"; })
      .Case([](arith::MinSIOp) { return "min"; })
      .Case([](arith::MaxSIOp) { return "max"; })
      .Default(StringRef());
}

void replaceKeepingRegions(Operation *op, Operation *replacement) {
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), replacement->getRegions())) {
    from.front().getTerminator()->erase();
    to.takeBody(from);
  }
  op->erase();
}

} // namespace

void convertStructureToTile(tile::KernelOp kernel) {
  IRRewriter rewriter(kernel.getContext());
  const Type index = rewriter.getIndexType();
  kernel.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto constant = dyn_cast<arith::ConstantIndexOp>(op)) {
      rewriter.replaceOpWithNewOp<tile::ConstantOp>(op, index, constant.value());
    } else if (const StringRef kind = indexKindOf(op); !kind.empty()) {
      rewriter.replaceOpWithNewOp<tile::IndexOp>(op, index, kind, op->getOperand(0),
                                                 op->getOperand(1));
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      replaceKeepingRegions(op, tile::ForOp::create(rewriter, op->getLoc(), loop.getLowerBound(),
                                                    loop.getUpperBound()));
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      auto equality = branch.getCondition().getDefiningOp<arith::CmpIOp>();
      replaceKeepingRegions(
          op, tile::IfOp::create(rewriter, op->getLoc(), equality.getLhs(), equality.getRhs()));
      equality.erase();
    }
  });
}

} // namespace tenon
