#include "core/exec/Ops.h"
#include "core/schedule/Scheduling.h"
#include "core/schedule/WeightMemory.h"
#include "core/tn/Constants.h"

using namespace mlir;

namespace tenon {
namespace {

class ConstantEncoder {
public:
  ConstantEncoder(ModuleOp model, const Backends &backends)
      : kernels_(model), backends_(backends) {}

  LogicalResult encodeFor(exec::LaunchOp launch) {
    auto kernel = kernels_.lookup<ModuleOp>(launch.getKernel());
    const Backend &backend = backends_[exec::deviceOf(kernel)];
    if (!backend.encodesConstants())
      return success();
    for (auto function : kernel.getOps<func::FuncOp>())
      if (Operation &op = function.front().front(); backend.owns(&op))
        for (OpOperand &operand : op.getOpOperands())
          if (failed(encode(launch->getOpOperand(operand.getOperandNumber()), operand, backend)))
            return failure();
    return success();
  }

  /// Those that a launch no longer reads.
  ArrayRef<tn::ConstantOp> replaced() const { return replaced_.getArrayRef(); }

private:
  LogicalResult encode(OpOperand &passed, OpOperand &received, const Backend &backend) {
    auto constant = exec::storageOf(passed.get()).getDefiningOp<tn::ConstantOp>();
    if (!constant)
      return success();
    const auto [form, isNew] = forms_.try_emplace({constant, &received});
    if (isNew) {
      const FailureOr<std::string> bytes =
          backend.encodeConstant(received, tn::constantBytes(constant).getData());
      if (failed(bytes))
        return failure();
      if (!bytes->empty()) {
        form->second = store(*bytes, constant);
        noteSize(cast<BlockArgument>(received.get()), std::ssize(*bytes));
      }
    }
    if (form->second) {
      passed.set(form->second);
      replaced_.insert(constant);
    }
    return success();
  }

  static Value store(StringRef bytes, tn::ConstantOp beside) {
    ImplicitLocOpBuilder builder(beside.getLoc(), beside);
    AsmResourceBlob weight = allocateWeight(bytes.size());
    llvm::copy(bytes, weight.getMutableData().data());
    auto type = RankedTensorType::get({std::ssize(bytes)}, builder.getI8Type());
    return tn::ConstantOp::create(builder, tn::constantValue(type, std::move(weight)));
  }

  static void noteSize(BlockArgument argument, int64_t bytes) {
    auto function = cast<func::FuncOp>(argument.getOwner()->getParentOp());
    const unsigned index = argument.getArgNumber();
    if (const auto most = function.getArgAttrOfType<IntegerAttr>(index, exec::kEncodedBytesAttr))
      bytes = std::max(bytes, most.getInt());
    function.setArgAttr(index, exec::kEncodedBytesAttr, Builder(function).getI64IntegerAttr(bytes));
  }

  SymbolTable kernels_;
  const Backends &backends_;
  /// Null where the plugin leaves a constant as it is.
  DenseMap<std::pair<Operation *, OpOperand *>, Value> forms_;
  SetVector<tn::ConstantOp> replaced_;
};

} // namespace

LogicalResult encodeConstants(func::FuncOp main, const Backends &backends) {
  auto model = main->getParentOfType<ModuleOp>();
  ConstantEncoder encoder(model, backends);
  if (main.walk([&](exec::LaunchOp launch) {
            return failed(encoder.encodeFor(launch)) ? WalkResult::interrupt()
                                                     : WalkResult::advance();
          })
          .wasInterrupted())
    return failure();
  WeightMemory memory(model);
  for (const tn::ConstantOp constant : encoder.replaced())
    memory.eraseIfUnused(constant);
  return success();
}

} // namespace tenon
