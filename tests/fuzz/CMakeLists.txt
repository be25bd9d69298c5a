find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

# tenon_add_fuzzer(<name> SOURCES <file>... LIBRARIES <target>...)
# Outside the `fuzz` preset it is only compiled, which keeps it in step with the code that it tests.
function(tenon_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(TENON_SANITIZERS MATCHES fuzzer-no-link)
    add_executable(${name} ${arg_SOURCES})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${arg_SOURCES})
  endif()
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
endfunction()

tenon_add_fuzzer(fuzz_importer SOURCES Importer.cpp MutateModel.cpp LIBRARIES tenon_import)
tenon_use_mlir(fuzz_importer)

tenon_add_fuzzer(fuzz_tensors SOURCES Tensors.cpp LIBRARIES tenon_tensor_files)

tenon_add_fuzzer(fuzz_artifact SOURCES Artifact.cpp LIBRARIES tenon_hal)
