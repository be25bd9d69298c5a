tenon_add_core_library(tenon_fuse
  SOURCES
    Arbiter.cpp FindRows.cpp FormGroups.cpp Fuse.cpp FuseProducers.cpp LowerToLinalg.cpp
    OutlineKernels.cpp PrepareDotProducts.cpp SplitEpilogues.cpp StatementBuilder.cpp
    StitchKernels.cpp Winograd.cpp
  LIBRARIES tenon_graph tenon_schedule)
