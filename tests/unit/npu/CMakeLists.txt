tenon_add_unit_test(npu_test SOURCES CostTest.cpp LIBRARIES tenon_npu fmt::fmt)
