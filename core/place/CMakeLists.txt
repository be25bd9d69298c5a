tenon_add_core_library(tenon_place
  SOURCES Capability.cpp Place.cpp Transfers.cpp
  LIBRARIES tenon_fuse tenon_lower)
