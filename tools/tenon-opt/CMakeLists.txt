add_executable(tenon-opt Main.cpp)
target_link_libraries(tenon-opt PRIVATE tenon_pipeline)
tenon_use_mlir(tenon-opt)
tenon_install(compiler tenon-opt)
