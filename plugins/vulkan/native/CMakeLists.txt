find_package(MLIR 22.1 REQUIRED CONFIG)
find_package(SPIRV-Tools REQUIRED CONFIG)
find_package(SPIRV-Tools-opt REQUIRED CONFIG)

tenon_add_native_half(vulkan
  SOURCES Arithmetic.cpp BuildShader.cpp Functions.cpp Memory.cpp Native.cpp
  LIBRARIES SPIRV-Tools-opt)
target_compile_features(tenon_native_vulkan PRIVATE cxx_std_20)
target_precompile_headers(tenon_native_vulkan PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
  <mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h> <mlir/Dialect/Vector/IR/VectorOps.h>)
target_compile_options(tenon_native_vulkan PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
add_dependencies(tenon_plugin_vulkan tenon_native_vulkan)
