add_library(tenon_plugin_api INTERFACE)
add_library(Tenon::plugin_api ALIAS tenon_plugin_api)
target_include_directories(tenon_plugin_api INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
