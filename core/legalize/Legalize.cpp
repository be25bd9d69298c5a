#include "core/legalize/KernelPass.h"
#include "core/legalize/Passes.h"

using namespace mlir;

namespace tenon {
namespace {

class Legalize : public KernelPass<Legalize> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Legalize)
  using KernelPass::KernelPass;

  StringRef getArgument() const override { return "tenon-legalize"; }
  StringRef getDescription() const override { return "Rewrite a kernel to its plugin's dialect"; }

  LogicalResult runOnKernel(ModuleOp kernel, const Backend &backend) {
    FailureOr<std::optional<std::string>> refusal = backend.applyRules(kernel);
    if (failed(refusal))
      return failure();
    if (*refusal)
      return emitError(kernel.getLoc())
             << "target '" << backend.name() << "' cannot run a kernel: " << **refusal;

    const hal::PluginCall call = backend.enter("its passes");
    OpPassManager pipeline(ModuleOp::getOperationName());
    if (failed(backend.addPasses(pipeline)))
      return failure();
    if (failed(runPipeline(pipeline, kernel)))
      return backend.emitFault(kernel.getLoc()) << "its passes failed";
    return success();
  }
};

} // namespace

std::unique_ptr<Pass> createLegalizePass(const Backends &backends) {
  return std::make_unique<Legalize>(backends);
}

} // namespace tenon
