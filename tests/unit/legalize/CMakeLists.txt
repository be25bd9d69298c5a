tenon_add_unit_test(legalize_test
  SOURCES CacheTest.cpp CpuKernelTest.cpp DialectTest.cpp RulesTest.cpp TablesTest.cpp
  LIBRARIES tenon_legalize
  DEPENDS tenon_plugin_cpu tenon_plugin_echo tenon_native_echo)
tenon_use_mlir(legalize_test)

file(GENERATE OUTPUT Paths.h CONTENT "\
#pragma once
#define CPU_PLUGIN \"$<TARGET_FILE:tenon_plugin_cpu>\"
#define ECHO_PLUGIN \"$<TARGET_FILE:tenon_plugin_echo>\"
#define ECHO_NATIVE_HALF \"$<TARGET_FILE:tenon_native_echo>\"
#define MLIR_PDLL \"${TENON_MLIR_PDLL}\"
#define SDK_INCLUDE_FOLDER \"${PROJECT_SOURCE_DIR}/plugin_api/include\"
")
target_include_directories(legalize_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
