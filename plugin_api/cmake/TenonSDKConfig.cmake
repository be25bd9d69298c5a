# find_package(TenonSDK) gives Tenon::plugin_api, Tenon::sim, tenon_add_plugin,
# tenon_add_native_half and TENON_EXECUTABLE.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
# Only Tenon::sim links fmt, so a plugin that does without the simulator can do without it.
find_package(fmt QUIET)

# For a plugin's tests.
find_program(TENON_EXECUTABLE tenon HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")

include("${CMAKE_CURRENT_LIST_DIR}/TenonSDKTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TenonPlugin.cmake")
