if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo")
  project(tenon_example LANGUAGES CXX)
  find_package(TenonSDK REQUIRED)

  enable_testing()
  set(library "$<TARGET_FILE:tenon_plugin_example>")
  add_test(NAME conformance COMMAND "${TENON_EXECUTABLE}" plugin test "${library}" --junit conformance.xml)
  add_test(NAME layer COMMAND "${TENON_EXECUTABLE}" diff "${PROJECT_SOURCE_DIR}/tests/layer.mlir"
                              --plugin "${library}" --target example --no-fallback)
endif()

tenon_add_plugin(example SOURCES Plugin.cpp DIALECT Dialect.irdl RULES Rules.pdll)
