// The passes that turn a lowered kernel into its executable. Each runs on one kernel's module, so
// kernels compile in parallel, and leaves alone a kernel that already has its binary. The backends
// and the cache must outlive the passes.
#pragma once

#include "core/legalize/KernelCache.h"
#include "core/target/Backend.h"

#include <mlir/Pass/Pass.h>

namespace tenon {

/// `tenon-load-cached`: finishes a kernel that the cache holds, and marks any other with its key.
/// What later passes make of the kernel must depend only on its IR and its backend.
std::unique_ptr<mlir::Pass> createLoadCachedKernelsPass(const Backends &backends,
                                                        const KernelCache &cache);

/// `tenon-legalize`: applies the plugin's rules, then a native plugin's passes.
std::unique_ptr<mlir::Pass> createLegalizePass(const Backends &backends);

/// `tenon-emit`: replaces a legal kernel's body by its binary. A kernel marked with a key is also
/// stored in `cache`, which may be null.
std::unique_ptr<mlir::Pass> createEmitPass(const Backends &backends, const KernelCache *cache);

} // namespace tenon
