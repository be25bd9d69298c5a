tenon_add_core_library(tenon_legalize
  SOURCES Emit.cpp KernelCache.cpp Legalize.cpp LoadCachedKernels.cpp
  LIBRARIES tenon_exec tenon_target)
