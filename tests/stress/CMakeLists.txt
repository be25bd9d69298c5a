# It needs no compiler, so that it can be built with ThreadSanitizer.
add_executable(stress Stress.cpp)
target_link_libraries(stress PRIVATE Tenon::runtime)
set_target_properties(stress PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
