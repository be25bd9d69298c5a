include(CMakePackageConfigHelpers)
include(cmake/TenonPlugin.cmake)
find_package(Threads REQUIRED)

add_library(tenon_plugin_api INTERFACE)
add_library(Tenon::plugin_api ALIAS tenon_plugin_api)
set_target_properties(tenon_plugin_api PROPERTIES EXPORT_NAME plugin_api)
target_compile_features(tenon_plugin_api INTERFACE cxx_std_17)
target_include_directories(tenon_plugin_api INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>")
target_link_libraries(tenon_plugin_api INTERFACE Threads::Threads)

# The component `sdk` is all that a vendor builds against. The simulator adds itself to it.
set(package lib/cmake/TenonSDK)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/${package}/TenonSDKConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(TARGETS tenon_plugin_api EXPORT TenonSDKTargets COMPONENT sdk)
install(EXPORT TenonSDKTargets NAMESPACE Tenon:: DESTINATION ${package} COMPONENT sdk)
install(DIRECTORY include/ DESTINATION include COMPONENT sdk)
install(DIRECTORY cmake/ DESTINATION ${package} COMPONENT sdk)
install(FILES "${PROJECT_BINARY_DIR}/${package}/TenonSDKConfigVersion.cmake" DESTINATION ${package}
        COMPONENT sdk)

# The build tree serves as an SDK too.
export(EXPORT TenonSDKTargets NAMESPACE Tenon:: FILE "${PROJECT_BINARY_DIR}/${package}/TenonSDKTargets.cmake")
foreach(file IN ITEMS TenonEmbed.cmake TenonPlugin.cmake TenonSDKConfig.cmake)
  configure_file(cmake/${file} "${PROJECT_BINARY_DIR}/${package}/${file}" COPYONLY)
endforeach()
