find_package(CLI11 REQUIRED CONFIG)

add_executable(tenon-npu Main.cpp)
target_link_libraries(tenon-npu PRIVATE tenon_hal tenon_npu CLI11::CLI11)
tenon_install(sdk tenon-npu)
