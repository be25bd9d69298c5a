if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(TenonVulkan VERSION 0.1.0 LANGUAGES C CXX)
  find_package(TenonSDK REQUIRED)
endif()
find_package(fmt REQUIRED)
# Only the headers: the loader is opened at run time, so that the plugin loads without one.
find_package(Vulkan 1.2 REQUIRED)

tenon_add_plugin(vulkan
  SOURCES Allocator.cpp Api.cpp Commands.cpp Description.cpp Device.cpp Pipeline.cpp Plugin.cpp
  LIBRARIES Vulkan::Headers fmt::fmt ${CMAKE_DL_LIBS})
target_compile_features(tenon_plugin_vulkan PRIVATE cxx_std_20)
target_compile_definitions(tenon_plugin_vulkan PRIVATE
  VK_NO_PROTOTYPES VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL=0 VULKAN_HPP_NO_CONSTRUCTORS
  VULKAN_HPP_NO_SETTERS VULKAN_HPP_NO_SPACESHIP_OPERATOR
  TENON_VULKAN_VERSION="${PROJECT_VERSION}")
target_precompile_headers(tenon_plugin_vulkan PRIVATE <vulkan/vulkan_raii.hpp>)
target_compile_options(tenon_plugin_vulkan PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

if(NOT TENON_RUNTIME_ONLY)
  add_subdirectory(native)
endif()
