tenon_add_core_library(tenon_lower
  SOURCES
    Arrays.cpp Buffers.cpp ExportToTile.cpp Expression.cpp Loops.cpp LowerKernel.cpp
    LowerSequential.cpp LowerToTiles.cpp LowerToVectors.cpp LowerToWorkgroups.cpp Panels.cpp
    PlanEmitter.cpp Prefetcher.cpp StepEmitter.cpp ThreadPoints.cpp TileIndices.cpp TileLoops.cpp VectorArithmetic.cpp
    VectorEmitter.cpp WorkgroupEmitter.cpp
  LIBRARIES tenon_schedule)
