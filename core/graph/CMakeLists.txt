tenon_add_core_library(tenon_graph
  SOURCES AffineForm.cpp EarlyConversion.cpp EraseStorageTypes.cpp Expressions.cpp FixedPoint.cpp
          FloatRoles.cpp FoldConstants.cpp FoldScales.cpp FormIntegerLayers.cpp
          FormIntegerProducts.cpp HoistInvariants.cpp HoistQuantization.cpp IntegerProduct.cpp
          MergeSiblingProducts.cpp Passes.cpp Quantization.cpp ReducePrecision.cpp Rewrites.cpp
          SimplifyArithmetic.cpp SimplifyViews.cpp SinkTransposes.cpp WidenProducts.cpp
  LIBRARIES tenon_evaluate)
tenon_tablegen(tenon_graph Passes.td Passes.h.inc -gen-pass-decls -name=Tn)
