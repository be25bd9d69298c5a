tenon_add_core_library(tenon_plan
  SOURCES Arena.cpp BuildProgram.cpp PlanMemory.cpp
  LIBRARIES tenon_exec tenon_target)
