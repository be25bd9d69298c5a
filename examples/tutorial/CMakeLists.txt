# The tutorial builds these headers into a plugin. Here they are only compiled, for the linter.
add_library(tenon_tutorial OBJECT Headers.cpp)
target_include_directories(tenon_tutorial PRIVATE "${PROJECT_SOURCE_DIR}/plugins/example")
target_link_libraries(tenon_tutorial PRIVATE Tenon::plugin_api Tenon::sim)
