find_package(fmt REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

# The presets are built in, so that a plugin that links the simulator is a single file.
set(entries "")
foreach(preset IN ITEMS datacenter systolic micro)
  file(READ "presets/${preset}.toml" text)
  string(APPEND entries "{\"${preset}\", R\"toml(${text})toml\"},")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "presets/${preset}.toml")
endforeach()
configure_file(Presets.cpp.in Presets.cpp @ONLY)

add_library(tenon_sim STATIC
  Array.cpp
  Assemble.cpp
  Check.cpp
  Chip.cpp
  ComputeMatrix.cpp
  ComputeVector.cpp
  Demand.cpp
  Disassemble.cpp
  Encoding.cpp
  Energy.cpp
  Execute.cpp
  Footprint.cpp
  Isa.cpp
  Issue.cpp
  Launch.cpp
  Operand.cpp
  ParseChip.cpp
  Program.cpp
  Schedule.cpp
  Timing.cpp
  Toml.cpp
  Usage.cpp
  Validate.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/Presets.cpp")
add_library(Tenon::sim ALIAS tenon_sim)
set_target_properties(tenon_sim PROPERTIES EXPORT_NAME sim CXX_VISIBILITY_PRESET hidden)
target_compile_features(tenon_sim PUBLIC cxx_std_20)
target_include_directories(tenon_sim
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>"
  PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(tenon_sim SYSTEM PRIVATE "${TOMLPLUSPLUS_INCLUDE_DIR}")
target_link_libraries(tenon_sim PRIVATE fmt::fmt)
# A fused multiply-add would make values depend on the host.
target_compile_options(tenon_sim PRIVATE -ffp-contract=off)

install(TARGETS tenon_sim EXPORT TenonSDKTargets COMPONENT sdk)
install(DIRECTORY include/ DESTINATION include COMPONENT sdk)
