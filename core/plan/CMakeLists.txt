tenon_add_core_library(tenon_plan
  SOURCES
    BuildProgram.cpp InsertCopies.cpp Interface.cpp MarkUpdates.cpp PlanMemory.cpp
    PredictRun.cpp Storage.cpp
  LIBRARIES tenon_place)
