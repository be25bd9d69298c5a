#pragma once

/// Compiles a function for several vector widths of the host. All must give the same bits.
#ifdef __x86_64__
#define CLONED_FOR_WIDE_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CLONED_FOR_WIDE_VECTORS
#endif
