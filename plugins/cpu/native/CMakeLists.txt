find_package(MLIR 22.1 REQUIRED CONFIG)
find_package(LLD REQUIRED CONFIG HINTS "${LLVM_LIBRARY_DIR}/cmake/lld")

tenon_add_native_half(cpu
  SOURCES CodeGenerator.cpp DotProducts.cpp HalfFloats.cpp Link.cpp Native.cpp PrepareKernel.cpp
  LIBRARIES lldELF)
target_compile_features(tenon_native_cpu PRIVATE cxx_std_20)
add_dependencies(tenon_plugin_cpu tenon_native_cpu)
