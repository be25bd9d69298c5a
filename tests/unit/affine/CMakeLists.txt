tenon_add_unit_test(affine_test
  SOURCES BruteForceTest.cpp TreeTest.cpp
  LIBRARIES tenon_affine)
tenon_use_mlir(affine_test)
