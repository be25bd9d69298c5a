#include "core/legalize/KernelPass.h"
#include "core/legalize/Passes.h"

using namespace mlir;

namespace tenon {
namespace {

class LoadCachedKernels : public KernelPass<LoadCachedKernels> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LoadCachedKernels)

  LoadCachedKernels(const Backends &backends, const KernelCache &cache)
      : KernelPass(backends), cache_(cache) {}

  StringRef getArgument() const override { return "tenon-load-cached"; }
  StringRef getDescription() const override { return "Finish a kernel that the cache holds"; }

  LogicalResult runOnKernel(ModuleOp kernel, const Backend &backend) const {
    Builder builder(kernel);
    std::string key = cache_.keyOf(kernel, backend);
    if (std::optional<std::string> binary = cache_.load(key)) {
      finish(kernel, *binary);
      kernel->setDiscardableAttr(exec::kCachedAttr, builder.getUnitAttr());
    } else {
      kernel->setDiscardableAttr(kCacheKeyAttr, builder.getStringAttr(key));
    }
    return success();
  }

private:
  const KernelCache &cache_;
};

} // namespace

std::unique_ptr<Pass> createLoadCachedKernelsPass(const Backends &backends,
                                                  const KernelCache &cache) {
  return std::make_unique<LoadCachedKernels>(backends, cache);
}

} // namespace tenon
