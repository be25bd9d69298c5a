#include "core/legalize/KernelPass.h"
#include "core/legalize/Passes.h"

using namespace mlir;

namespace tenon {
namespace {

class Emit : public KernelPass<Emit> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Emit)

  Emit(const Backends &backends, const KernelCache *cache) : KernelPass(backends), cache_(cache) {}

  StringRef getArgument() const override { return "tenon-emit"; }
  StringRef getDescription() const override { return "Replace a legal kernel by its binary"; }

  LogicalResult runOnKernel(ModuleOp kernel, const Backend &backend) const {
    FailureOr<std::string> binary = backend.emit(kernel);
    if (failed(binary))
      return failure();
    if (auto key = kernel->getAttrOfType<StringAttr>(kCacheKeyAttr); key && cache_)
      cache_->store(kernel.getContext(), key, *binary);
    finish(kernel, *binary);
    return success();
  }

private:
  const KernelCache *cache_;
};

} // namespace

std::unique_ptr<Pass> createEmitPass(const Backends &backends, const KernelCache *cache) {
  return std::make_unique<Emit>(backends, cache);
}

} // namespace tenon
