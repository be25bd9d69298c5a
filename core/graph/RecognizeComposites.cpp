// Where an exporter wrote a composite out as small ops, wraps them in it, so that a plugin may
// claim it whole. The ops and their locations stay as they were.
#include "core/graph/Expressions.h"
#include "core/graph/Passes.h"
#include "core/graph/Recognition.h"

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_RECOGNIZECOMPOSITES
#include "core/graph/Passes.h.inc"

namespace {

template <typename Op>
void recognizeEach(ModuleOp model, std::initializer_list<void (*)(Op)> formulas) {
  for (Op op : graph::opsUnder<Op>(model))
    if (!op->template getParentOfType<tn::CompositeOp>() && isa<TensorType>(op.getType()))
      for (const auto recognize : formulas)
        recognize(op);
  graph::eraseUnused(model);
}

struct RecognizeComposites : impl::RecognizeCompositesBase<RecognizeComposites> {
  void runOnOperation() override {
    recognizeEach<tn::MapOp>(getOperation(), {graph::recognizeSoftmax,
                                              graph::recognizeNormalization, graph::recognizeGelu});
    recognizeEach<tn::ContractOp>(getOperation(), {graph::recognizeAttention});
  }
};

} // namespace
} // namespace tenon
