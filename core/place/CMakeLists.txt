# It knows nothing of MLIR, so its tests need none.
add_library(tenon_workload STATIC SearchPlacement.cpp Workload.cpp)
target_include_directories(tenon_workload PUBLIC "${PROJECT_SOURCE_DIR}")

tenon_add_core_library(tenon_place
  SOURCES
    Broker.cpp Capability.cpp Pins.cpp Place.cpp PredictRun.cpp Quote.cpp RefusalLog.cpp Survey.cpp
    Transfers.cpp WorkloadBuilder.cpp
  LIBRARIES tenon_fuse tenon_lower tenon_workload)
