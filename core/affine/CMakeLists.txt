tenon_add_core_library(tenon_affine
  SOURCES Dependences.cpp Legality.cpp Objective.cpp Presolve.cpp RowProgram.cpp Scheduler.cpp
  LIBRARIES Tenon::plugin_api)
