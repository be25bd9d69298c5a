find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(Protobuf REQUIRED)
find_library(TENON_ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

add_library(tenon_tensor_files STATIC
  Elements.cpp Npy.cpp OnnxTensor.cpp SmallFloats.cpp TensorFiles.cpp Untrusted.cpp)
target_compile_definitions(tenon_tensor_files PRIVATE ONNX_ML ONNX_NAMESPACE=onnx)
target_link_libraries(tenon_tensor_files
  PUBLIC tenon_hal
  PRIVATE PkgConfig::libzip "${TENON_ONNX_PROTO_LIBRARY}" protobuf::libprotobuf)

add_executable(tenon
  Bench.cpp
  Check.cpp
  Compile.cpp
  Console.cpp
  Explain.cpp
  Inputs.cpp
  Main.cpp
  Report.cpp
  Run.cpp
  Session.cpp
  Statistics.cpp
  Targets.cpp
  TestCase.cpp
  Trace.cpp
  Whereabouts.cpp
  sweep/Axes.cpp
  sweep/Csv.cpp
  sweep/Plot.cpp
  sweep/Sweep.cpp
  sweep/Table.cpp)
# Parsing a command line takes no time, and optimizing CLI11 takes long.
set_source_files_properties(Main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(tenon PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon PRIVATE tenon_tensor_files CLI11::CLI11 nlohmann_json::nlohmann_json)

tenon_install(runtime tenon)

# It links none of these, but opens them to run a model.
add_dependencies(tenon tenon_compiler tenon_plugin_cpu tenon_plugin_npu tenon_plugin_opencl
                 tenon_plugin_vulkan)
