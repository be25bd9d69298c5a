tenon_add_unit_test(sdk_test
  SOURCES ErrorTest.cpp HostDeviceTest.cpp MachineTest.cpp ProfileTest.cpp
  LIBRARIES Tenon::plugin_api)
# The oldest standard that the SDK promises to work with.
set_target_properties(sdk_test PROPERTIES CXX_STANDARD 17)
