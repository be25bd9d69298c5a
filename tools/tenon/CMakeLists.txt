find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(Protobuf REQUIRED)
find_library(TENON_ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

add_executable(tenon
  Bench.cpp
  Check.cpp
  Compile.cpp
  Console.cpp
  Elements.cpp
  Inputs.cpp
  Main.cpp
  Npy.cpp
  OnnxTensor.cpp
  Report.cpp
  Run.cpp
  Session.cpp
  Shapes.cpp
  Signatures.cpp
  Targets.cpp
  TensorFiles.cpp
  TestCase.cpp)
target_compile_definitions(tenon PRIVATE TENON_VERSION="${PROJECT_VERSION}" ONNX_ML ONNX_NAMESPACE=onnx)
target_link_libraries(tenon PRIVATE
  tenon_hal CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::libzip
  "${TENON_ONNX_PROTO_LIBRARY}" protobuf::libprotobuf)

# It links none of these, but opens them to run a model.
add_dependencies(tenon tenon_compiler tenon_plugin_cpu tenon_plugin_npu)
