tenon_add_core_library(tenon_place SOURCES Capability.cpp Place.cpp LIBRARIES tenon_lower)
