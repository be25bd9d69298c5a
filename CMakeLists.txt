cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(CTest)
include(TenonBuildSettings)
include(TenonMlir)
include(TenonTesting)

add_subdirectory(plugin_api)
add_subdirectory(hal)
add_subdirectory(core)
add_subdirectory(sim)
add_subdirectory(plugins)
add_subdirectory(tools)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
