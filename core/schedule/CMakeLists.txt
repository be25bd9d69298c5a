tenon_add_core_library(tenon_schedule
  SOURCES
    Dataflow.cpp DataflowBuilder.cpp Instruction.cpp LoopNest.cpp MeasureRoofline.cpp
    PackConstants.cpp PredictTime.cpp Schedule.cpp ScheduleKernel.cpp SearchRegisterTiles.cpp
    SearchScratchpadTiles.cpp ShareBuffers.cpp Synchronize.cpp TilePlan.cpp VectorSteps.cpp
    WeightMemory.cpp
  LIBRARIES tenon_evaluate tenon_fuse tenon_target tenon_tile)
