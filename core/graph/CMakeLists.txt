tenon_add_core_library(tenon_graph
  SOURCES AffineForm.cpp Attention.cpp ChunkAttention.cpp EarlyConversion.cpp EraseStorageTypes.cpp
          Expressions.cpp FixedPoint.cpp FloatRoles.cpp FoldConstants.cpp FoldScales.cpp
          FormIntegerLayers.cpp FormIntegerProducts.cpp Fragment.cpp HoistInvariants.cpp
          HoistQuantization.cpp IntegerProduct.cpp Matching.cpp MergeSiblingProducts.cpp Passes.cpp
          Quantization.cpp RecognizeAttention.cpp RecognizeComposites.cpp RecognizeGelu.cpp
          RecognizeNormalizations.cpp ReducePrecision.cpp Rewrites.cpp SimplifyArithmetic.cpp
          SimplifyOpened.cpp SimplifyViews.cpp SinkTransposes.cpp WidenProducts.cpp
  LIBRARIES tenon_evaluate tenon_exec)
tenon_tablegen(tenon_graph Passes.td Passes.h.inc -gen-pass-decls -name=Tn)
