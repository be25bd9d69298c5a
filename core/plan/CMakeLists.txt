tenon_add_core_library(tenon_plan
  SOURCES
    BuildProgram.cpp InsertCopies.cpp Interface.cpp LinkLaunches.cpp MarkUpdates.cpp
    PlanMemory.cpp Storage.cpp
  LIBRARIES tenon_exec tenon_target)
