add_subdirectory(npu)
