if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(TenonOpenCl VERSION 0.1.0 LANGUAGES CXX)
  find_package(TenonSDK REQUIRED)
endif()
find_package(fmt REQUIRED)
# Only the headers: the loader is opened at run time, so that the plugin loads without one.
find_path(OPENCL_INCLUDE_DIRECTORY CL/cl.h REQUIRED)

tenon_add_plugin(opencl
  SOURCES Api.cpp Commands.cpp Description.cpp Device.cpp Emitter.cpp Expressions.cpp Plugin.cpp
          Program.cpp
  LIBRARIES fmt::fmt ${CMAKE_DL_LIBS}
  DIALECT Dialect.irdl RULES Rules.pdll)
target_include_directories(tenon_plugin_opencl SYSTEM PRIVATE "${OPENCL_INCLUDE_DIRECTORY}")
target_compile_features(tenon_plugin_opencl PRIVATE cxx_std_20)
target_compile_definitions(tenon_plugin_opencl PRIVATE
  CL_TARGET_OPENCL_VERSION=120 TENON_OPENCL_VERSION="${PROJECT_VERSION}")
