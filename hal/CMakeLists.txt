find_package(Boost REQUIRED CONFIG)
find_package(FlatBuffers REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG GLOBAL)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(tl-expected REQUIRED CONFIG GLOBAL)

set(schema_header "${CMAKE_CURRENT_BINARY_DIR}/Artifact_generated.h")
add_custom_command(
  OUTPUT "${schema_header}"
  COMMAND flatbuffers::flatc --cpp --scoped-enums -o "${CMAKE_CURRENT_BINARY_DIR}"
          "${CMAKE_CURRENT_SOURCE_DIR}/Artifact.fbs"
  DEPENDS Artifact.fbs
  VERBATIM)

add_library(tenon_hal SHARED
  Arguments.cpp
  ArtifactFormat.cpp
  Declarations.cpp
  Description.cpp
  Device.cpp
  DriverCache.cpp
  Executor.cpp
  Files.cpp
  Library.cpp
  LoadArtifact.cpp
  Options.cpp
  Packing.cpp
  Plugin.cpp
  Program.cpp
  Recording.cpp
  Registry.cpp
  Runner.cpp
  SaveArtifact.cpp
  ShapePolicy.cpp
  Site.cpp
  Target.cpp
  Tensor.cpp
  VerifyMachine.cpp
  "${schema_header}")
set_target_properties(tenon_hal PROPERTIES OUTPUT_NAME tenon)
target_compile_definitions(tenon_hal PRIVATE BOOST_DLL_USE_STD_FS)
target_include_directories(tenon_hal PUBLIC "${PROJECT_SOURCE_DIR}" PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(tenon_hal
  PUBLIC Tenon::plugin_api fmt::fmt tl::expected
  PRIVATE Boost::headers flatbuffers::flatbuffers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
