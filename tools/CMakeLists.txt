add_subdirectory(lint)
add_subdirectory(tenon)
add_subdirectory(tenon-npu)
add_subdirectory(tenon-opt)
