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
  Artifact.cpp
  ArtifactFormat.cpp
  Block.cpp
  CompileOptions.cpp
  Cost.cpp
  Declarations.cpp
  Description.cpp
  Device.cpp
  DevicePool.cpp
  DriverCache.cpp
  Executor.cpp
  ExecutorPool.cpp
  Failover.cpp
  Files.cpp
  Lanes.cpp
  Library.cpp
  LoadArtifact.cpp
  LoadedProgram.cpp
  Options.cpp
  Packing.cpp
  Plugin.cpp
  PluginCall.cpp
  Ports.cpp
  Preferences.cpp
  Program.cpp
  Recording.cpp
  Registry.cpp
  RunProfile.cpp
  Runner.cpp
  SaveArtifact.cpp
  Selector.cpp
  ShapePolicy.cpp
  Shapes.cpp
  Storage.cpp
  Stretches.cpp
  Target.cpp
  TargetSettings.cpp
  Tensor.cpp
  VerifyMachine.cpp
  Wiring.cpp
  api/Flags.cpp
  api/Infos.cpp
  api/Model.cpp
  api/ModelCalls.cpp
  api/RuntimeCalls.cpp
  api/Status.cpp
  api/TensorCalls.cpp
  api/Workers.cpp
  "${schema_header}")
add_library(Tenon::runtime ALIAS tenon_hal)
# The C API only grows, so the soname never changes.
set_target_properties(tenon_hal PROPERTIES
  OUTPUT_NAME tenon VERSION ${PROJECT_VERSION} SOVERSION 1)
target_compile_definitions(tenon_hal PRIVATE BOOST_DLL_USE_STD_FS TENON_VERSION="${PROJECT_VERSION}")
target_include_directories(tenon_hal
  PUBLIC "${PROJECT_SOURCE_DIR}" include PRIVATE "${PROJECT_BINARY_DIR}")
# Its headers are enough, and its library may be for the building machine's architecture.
target_include_directories(tenon_hal SYSTEM PRIVATE
  "$<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>")
target_link_libraries(tenon_hal
  PUBLIC Tenon::plugin_api fmt::fmt tl::expected
  PRIVATE Boost::headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Applications get only the C API, so their package is written out rather than exported.
tenon_install(runtime tenon_hal)
install(DIRECTORY include/ DESTINATION include COMPONENT runtime)
set(abi "${PROJECT_SOURCE_DIR}/plugin_api/include/tenon/abi")
install(FILES "${abi}/base.h" "${abi}/machine.h" DESTINATION include/tenon/abi COMPONENT runtime)
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(package/TenonConfig.cmake.in TenonConfig.cmake @ONLY)
configure_file(package/tenon.pc.in tenon.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/TenonConfig.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/TenonConfigVersion.cmake"
        DESTINATION lib/cmake/Tenon COMPONENT runtime)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/tenon.pc" DESTINATION lib/pkgconfig COMPONENT runtime)
