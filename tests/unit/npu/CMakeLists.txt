tenon_add_unit_test(npu_test
  SOURCES CompiledTest.cpp CostTest.cpp
  LIBRARIES tenon_hal tenon_npu fmt::fmt
  DEPENDS tenon_compiler tenon_plugin_npu)
