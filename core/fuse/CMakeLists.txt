tenon_add_core_library(tenon_fuse
  SOURCES
    FuseProducers.cpp LowerToLinalg.cpp OutlineKernels.cpp SplitEpilogues.cpp StatementBuilder.cpp
    Statements.cpp StitchRows.cpp
  LIBRARIES tenon_exec tenon_hal tenon_tn)
