find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)
find_path(TENON_ONNX_TEST_DATA node PATHS /usr/share/libonnx-testdata/data NO_DEFAULT_PATH REQUIRED)

tenon_add_unit_test(import_test
  SOURCES ImporterTest.cpp OnnxCasesTest.cpp
  LIBRARIES onnx tenon_graph tenon_import)
tenon_use_mlir(import_test)
target_compile_definitions(import_test PRIVATE ONNX_TEST_DATA="${TENON_ONNX_TEST_DATA}")
