find_path(TENON_ONNX_NODE_TESTS test_add/model.onnx HINTS /usr/share/libonnx-testdata/data/node
          REQUIRED DOC "ONNX's node tests (Debian's libonnx-testdata)")

function(add_node_tests target)
  add_test(NAME onnx-node-tests-${target}
           COMMAND "${TENON_TEST_PYTHON}" -m tests.conformance.node_tests
                   "$<TARGET_FILE:tenon>" ${target} "${TENON_ONNX_NODE_TESTS}" ${ARGN}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

add_node_tests(cpu)
add_node_tests(npu)
add_node_tests(vulkan)
# PoCL takes half a second to build a kernel. `tools/dev test --opencl` runs every case.
add_node_tests(opencl --every 12)

add_test(NAME layering COMMAND "${TENON_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/layering.py")
set_tests_properties(layering PROPERTIES ENVIRONMENT "TENON_BUILD_DIR=${PROJECT_BINARY_DIR}")

add_test(NAME layouts COMMAND "${TENON_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/layouts.py")
set_tests_properties(layouts PROPERTIES ENVIRONMENT "TENON_CLANG=${CMAKE_C_COMPILER}")

add_test(NAME tutorial COMMAND "${TENON_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/tutorial.py"
                               "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}")

function(add_plugin_suite plugin)
  add_test(NAME plugin-test-${plugin} COMMAND tenon plugin test "$<TARGET_FILE:tenon_plugin_${plugin}>" ${ARGN})
  tenon_validate_vulkan(plugin-test-${plugin})
endfunction()

add_plugin_suite(cpu)
add_plugin_suite(example)
add_plugin_suite(npu)
add_plugin_suite(vulkan)
# As above. `tools/dev test --opencl` runs the whole suite.
add_plugin_suite(opencl --filter "driver/*" --filter "c*/*" --filter "ops/[MQ]*/*t8" --filter "ops/C*/float32")
