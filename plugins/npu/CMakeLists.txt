if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(TenonNpu LANGUAGES CXX)
  find_package(TenonSDK REQUIRED)
endif()
find_package(fmt REQUIRED)

# All but the entry point and the rules, so that a variant of the plugin can replace either.
add_library(tenon_npu STATIC
  Compiler.cpp
  Costs.cpp
  Description.cpp
  Device.cpp
  Emitter.cpp
  LoopOrders.cpp
  Registers.cpp)
set_target_properties(tenon_npu PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)
target_link_libraries(tenon_npu PUBLIC Tenon::plugin_api Tenon::sim PRIVATE fmt::fmt)

tenon_add_plugin(npu SOURCES Plugin.cpp LIBRARIES tenon_npu DIALECT Dialect.irdl RULES Rules.pdll)
