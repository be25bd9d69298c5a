# Stand-ins that make the real drivers fail in the way that TENON_TEST_FAULT names.
find_package(Vulkan REQUIRED)

add_library(faulty_vulkan MODULE FaultyVulkan.cpp)
target_link_libraries(faulty_vulkan PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})
target_compile_definitions(faulty_vulkan PRIVATE TENON_VULKAN_LOADER="${Vulkan_LIBRARY}")
set_target_properties(faulty_vulkan PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1)

add_library(faulty_opencl MODULE FaultyOpenCl.cpp)
target_compile_definitions(faulty_opencl PRIVATE CL_TARGET_OPENCL_VERSION=300)

set_target_properties(faulty_vulkan faulty_opencl PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
