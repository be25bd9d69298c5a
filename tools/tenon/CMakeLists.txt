find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(Protobuf REQUIRED)
find_library(TENON_ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

add_library(tenon_tensor_files STATIC
  Elements.cpp Npy.cpp OnnxTensor.cpp SmallFloats.cpp TensorFiles.cpp Untrusted.cpp)
target_compile_definitions(tenon_tensor_files PUBLIC ONNX_ML ONNX_NAMESPACE=onnx)
target_link_libraries(tenon_tensor_files
  PUBLIC tenon_hal "${TENON_ONNX_PROTO_LIBRARY}" protobuf::libprotobuf
  PRIVATE PkgConfig::libzip)

# The Python package says the same of a model as the command does.
add_library(tenon_findings STATIC Placement.cpp Statistics.cpp Whereabouts.cpp sweep/Table.cpp)
target_link_libraries(tenon_findings PUBLIC tenon_hal nlohmann_json::nlohmann_json)

# `tenon plugin new` writes the example plugin.
set(example "${PROJECT_SOURCE_DIR}/plugins/example")
file(GLOB_RECURSE files RELATIVE "${example}" CONFIGURE_DEPENDS "${example}/*")
set(entries "")
foreach(file IN LISTS files)
  file(READ "${example}/${file}" text)
  string(APPEND entries "{\"${file}\", R\"file(${text})file\"},")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${example}/${file}")
endforeach()
configure_file(plugin/Template.cpp.in Template.cpp @ONLY)

add_executable(tenon
  Bench.cpp
  Check.cpp
  ChildProcess.cpp
  Compile.cpp
  Console.cpp
  Departure.cpp
  Diff.cpp
  Explain.cpp
  Inputs.cpp
  KernelTimes.cpp
  Main.cpp
  Markup.cpp
  Run.cpp
  Session.cpp
  StageTolerances.cpp
  Summary.cpp
  Supervise.cpp
  Targets.cpp
  TestCase.cpp
  Trace.cpp
  conformance/CompilerChecks.cpp
  conformance/DriverChecks.cpp
  conformance/Families.cpp
  conformance/JUnit.cpp
  conformance/Sample.cpp
  conformance/Suite.cpp
  conformance/Trial.cpp
  plugin/Info.cpp
  plugin/New.cpp
  report/Report.cpp
  report/Timeline.cpp
  sweep/Axes.cpp
  sweep/Csv.cpp
  sweep/Plot.cpp
  sweep/Sweep.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/Template.cpp")
_tenon_embed(tenon tenon_page_html "${CMAKE_CURRENT_SOURCE_DIR}/report/Page.html")
_tenon_embed(tenon tenon_page_script "${CMAKE_CURRENT_SOURCE_DIR}/report/Page.js")
# Parsing a command line takes no time, and optimizing CLI11 takes long.
set_source_files_properties(Main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(tenon PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon PRIVATE tenon_findings tenon_tensor_files CLI11::CLI11)

tenon_install(runtime tenon)

# It links none of these, but opens them to run a model.
add_dependencies(tenon tenon_compiler tenon_plugin_cpu tenon_plugin_npu tenon_plugin_opencl
                 tenon_plugin_vulkan tenon_plugin_example)
