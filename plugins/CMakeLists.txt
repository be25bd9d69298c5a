add_subdirectory(cpu)
add_subdirectory(npu)
add_subdirectory(opencl)
add_subdirectory(vulkan)
