tenon_add_core_library(tenon_lower
  SOURCES
    ConvertStructureToTile.cpp InsertSynchronization.cpp Loops.cpp LowerKernel.cpp
    LowerSequential.cpp LowerToTiles.cpp LowerToVectors.cpp TileLoops.cpp VectorArithmetic.cpp
  LIBRARIES tenon_schedule tenon_tile)
