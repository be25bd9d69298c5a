# tenon_add_core_library(<name> SOURCES <file>... [LIBRARIES <target>...])
function(tenon_add_core_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_include_directories(${name} SYSTEM PUBLIC "${PROJECT_BINARY_DIR}")
  target_link_libraries(${name} PUBLIC ${arg_LIBRARIES})
  tenon_use_mlir(${name})
endfunction()

add_subdirectory(tn)
add_subdirectory(tile)
add_subdirectory(exec)
add_subdirectory(evaluate)
add_subdirectory(target)
add_subdirectory(affine)

add_subdirectory(import)
add_subdirectory(graph)
add_subdirectory(place)
add_subdirectory(fuse)
add_subdirectory(schedule)
add_subdirectory(lower)
add_subdirectory(legalize)
add_subdirectory(plan)

tenon_add_core_library(tenon_pipeline
  SOURCES Numerics.cpp Pipeline.cpp Verifiers.cpp
  LIBRARIES tenon_graph tenon_import tenon_legalize tenon_place tenon_plan)

# Opened at run time, and only to compile. It stays loaded because programs point into its contexts.
add_library(tenon_compiler MODULE Compiler.cpp Job.cpp Messages.cpp Probe.cpp ReadModel.cpp
  Rivals.cpp)
set_target_properties(tenon_compiler PROPERTIES OUTPUT_NAME tenon-compiler)
target_link_libraries(tenon_compiler PRIVATE tenon_pipeline)
target_link_options(tenon_compiler PRIVATE LINKER:-z,nodelete)
tenon_use_mlir(tenon_compiler)
tenon_install(compiler tenon_compiler)
