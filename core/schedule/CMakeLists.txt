tenon_add_core_library(tenon_schedule
  SOURCES
    BoundTime.cpp Chain.cpp Dataflow.cpp DataflowBuilder.cpp Describe.cpp EncodeConstants.cpp EstimateWork.cpp
    Grid.cpp Instruction.cpp LoopNest.cpp MeasureRoofline.cpp NestBuilder.cpp PackConstants.cpp PredictTime.cpp
    PriceWorkgroups.cpp Report.cpp Schedule.cpp ScheduleKernel.cpp Scheduler.cpp SearchBlocks.cpp
    SearchRegisterTiles.cpp SearchScratchpadTiles.cpp SearchWorkgroupTiles.cpp ShareBuffers.cpp
    ShareCores.cpp Statements.cpp StepCosts.cpp Synchronize.cpp TileCounts.cpp TilePlan.cpp
    TileSizes.cpp Tiling.cpp VectorSteps.cpp WeightMemory.cpp Workgroup.cpp
  LIBRARIES tenon_affine tenon_evaluate tenon_exec tenon_target tenon_tile)
