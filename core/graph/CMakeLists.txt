tenon_add_core_library(tenon_graph
  SOURCES EraseStorageTypes.cpp
          Expressions.cpp FoldConstants.cpp FoldScales.cpp HoistInvariants.cpp FormIntegerProducts.cpp
          IntegerProduct.cpp Passes.cpp Quantization.cpp Rewrites.cpp SimplifyArithmetic.cpp
          SimplifyViews.cpp SinkTransposes.cpp
  LIBRARIES tenon_evaluate)
tenon_tablegen(tenon_graph Passes.td Passes.h.inc -gen-pass-decls -name=Tn)
