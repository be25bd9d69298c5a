add_subdirectory(echo)
add_subdirectory(hal)
add_subdirectory(npu)
add_subdirectory(softmax)
