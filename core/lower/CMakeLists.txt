tenon_add_core_library(tenon_lower
  SOURCES
    Loops.cpp LowerKernel.cpp LowerSequential.cpp LowerToTiles.cpp LowerToVectors.cpp
    StepEmitter.cpp TileIndices.cpp TileLoops.cpp VectorArithmetic.cpp
  LIBRARIES tenon_schedule tenon_tile)
