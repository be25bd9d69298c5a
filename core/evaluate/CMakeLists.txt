tenon_add_core_library(tenon_evaluate
  SOURCES Arithmetic.cpp Evaluator.cpp Folding.cpp HostTensor.cpp Movement.cpp
  LIBRARIES tenon_tn)
