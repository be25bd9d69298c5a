tenon_add_unit_test(kernels_test
  SOURCES
    ChipsTest.cpp Differential.cpp GpusTest.cpp KernelsTest.cpp RandomChip.cpp RandomGraph.cpp
    RandomLayer.cpp RandomNetwork.cpp
  LIBRARIES tenon_evaluate tenon_target
  DEPENDS tenon_compiler tenon_plugin_cpu tenon_plugin_npu tenon_plugin_opencl tenon_plugin_vulkan)
tenon_use_mlir(kernels_test)
