cmake_minimum_required(VERSION 3.25)

# pip has no preset to name the compiler.
if(SKBUILD AND NOT DEFINED CMAKE_CXX_COMPILER)
  find_program(CMAKE_C_COMPILER clang-22)
  find_program(CMAKE_CXX_COMPILER clang++-22)
  if(NOT CMAKE_CXX_COMPILER)
    file(STRINGS tools/setup/debian-packages.txt packages REGEX "^build ")
    string(REGEX REPLACE ";?build " "" packages "${packages}")
    message(FATAL_ERROR "Tenon needs LLVM 22. On Debian 12: apt-get install python3-dev${packages}")
  endif()
endif()

project(Tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_RUNTIME_ONLY "Build only libtenon and the plugins' drivers, which need no LLVM" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(CTest)
include(TenonBuildSettings)
include(TenonInstall)
include(TenonTesting)

add_subdirectory(plugin_api)
add_subdirectory(hal)
add_subdirectory(sim)
if(NOT TENON_RUNTIME_ONLY)
  include(TenonMlir)
  add_subdirectory(core)
  add_subdirectory(tools)
endif()
add_subdirectory(plugins)

if(BUILD_TESTING)
  add_subdirectory(examples/embed)
  add_subdirectory(tests/stress)
endif()
if(BUILD_TESTING AND NOT TENON_RUNTIME_ONLY)
  add_subdirectory(examples/tutorial)
  add_subdirectory(tests)
endif()

include(CPack)
