#include "core/evaluate/Folding.h"
#include "core/graph/Passes.h"

namespace tenon {

#define GEN_PASS_DEF_FOLDCONSTANTS
#include "core/graph/Passes.h.inc"

namespace {

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<mlir::func::FuncOp>())
      foldConstants(function);
  }
};

} // namespace
} // namespace tenon
