# Only `tools/dev lint` installs clang's headers, and only it needs this plugin.
find_path(TENON_CLANG_INCLUDE_DIR clang/Frontend/FrontendPluginRegistry.h
  HINTS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(NOT TENON_CLANG_INCLUDE_DIR)
  return()
endif()

add_library(tenon_lint_plugin MODULE SkipSystemHeaders.cpp)
target_include_directories(tenon_lint_plugin SYSTEM PRIVATE ${TENON_CLANG_INCLUDE_DIR})
# clang-tidy provides the symbols, and is not built with sanitizers.
target_compile_options(tenon_lint_plugin PRIVATE -O0 -fno-sanitize=all)
target_link_options(tenon_lint_plugin PRIVATE LINKER:-z,undefs -fno-sanitize=all)
set_target_properties(tenon_lint_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
