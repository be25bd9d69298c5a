tenon_add_unit_test(sim_test
  SOURCES ChipTest.cpp FaultTest.cpp ProgramTest.cpp TimingTest.cpp ValueTest.cpp
  LIBRARIES Tenon::sim fmt::fmt)
