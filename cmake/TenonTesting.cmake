# tenon_add_unit_test(<name> SOURCES <file>... [LIBRARIES <target>...] [DEPENDS <target>...])
# One GoogleTest program. DEPENDS names what it opens at run time, such as plugins.
function(tenon_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  # libc++abi puts a <cxxabi.h> among LLVM's headers, which hides libstdc++'s and conflicts with it.
  target_compile_definitions(${name} PRIVATE GTEST_HAS_CXXABI_H_=0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  add_test(NAME ${name} COMMAND ${name})
  tenon_validate_vulkan(${name})
endfunction()

# Runs a test under Vulkan's validation layer, and fails it on any message.
function(tenon_validate_vulkan test)
  file(STRINGS "${PROJECT_SOURCE_DIR}/tests/vulkan-validation.env" validation)
  set_tests_properties(${test} PROPERTIES
    ENVIRONMENT "${validation}" FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endfunction()
