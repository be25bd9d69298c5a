tenon_add_core_library(tenon_schedule
  SOURCES
    Dataflow.cpp LoopNest.cpp MeasureRoofline.cpp PackConstants.cpp Schedule.cpp ScheduleKernel.cpp
    SearchRegisterTiles.cpp SearchScratchpadTiles.cpp
  LIBRARIES tenon_evaluate tenon_fuse tenon_target)
