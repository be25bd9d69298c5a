tenon_add_core_library(tenon_lower
  SOURCES
    Buffers.cpp Loops.cpp LowerKernel.cpp LowerSequential.cpp LowerToTiles.cpp LowerToVectors.cpp
    PlanEmitter.cpp StepEmitter.cpp TileIndices.cpp TileLoops.cpp VectorArithmetic.cpp
    VectorEmitter.cpp
  LIBRARIES tenon_schedule)
