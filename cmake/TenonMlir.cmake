# Finds MLIR, and gives the targets that include it one shared precompiled header.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Code that includes MLIR needs clang: with another compiler its trait IDs "
                      "differ from libMLIR's. Configure with `cmake --preset release`.")
endif()

find_package(MLIR 22.1 CONFIG HINTS /usr/lib/llvm-22)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "Tenon needs MLIR 22. On Debian 12, install the packages of the group `build` "
                      "in tools/setup/debian-packages.txt, as `tools/dev build` does.")
endif()

add_library(tenon_mlir INTERFACE)
tenon_link_mlir(tenon_mlir INTERFACE)
# Without timestamps, ccache recognizes a rebuilt precompiled header.
target_compile_options(tenon_mlir INTERFACE "SHELL:-Xclang -fno-pch-timestamp")

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/MlirPrecompiled.cpp" CONTENT "")
add_library(tenon_mlir_pch OBJECT "${PROJECT_BINARY_DIR}/MlirPrecompiled.cpp")
target_link_libraries(tenon_mlir_pch PRIVATE tenon_mlir)
target_precompile_headers(tenon_mlir_pch PRIVATE "${CMAKE_CURRENT_LIST_DIR}/MlirPrecompiled.h")

function(tenon_use_mlir target)
  target_link_libraries(${target} PUBLIC tenon_mlir)
  target_precompile_headers(${target} REUSE_FROM tenon_mlir_pch)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    # The header was compiled with -fPIC, and clang refuses it under -fPIE.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()

# tenon_tablegen(<target> <file.td> <output> <flag>... [<output> <flag>...]...)
# Generates files in the current binary folder before <target> and its users compile.
function(tenon_tablegen target source)
  set(outputs "")
  foreach(argument IN LISTS ARGN)
    if(argument MATCHES "^-")
      list(APPEND flags_${current} ${argument})
    else()
      set(current ${argument})
      list(APPEND outputs ${argument})
    endif()
  endforeach()
  foreach(output IN LISTS outputs)
    set(path "${CMAKE_CURRENT_BINARY_DIR}/${output}")
    add_custom_command(
      OUTPUT "${path}"
      COMMAND "${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen" ${flags_${output}} --write-if-changed
              "-I${PROJECT_SOURCE_DIR}" "-I${LLVM_INCLUDE_DIR}" -d "${path}.d" -o "${path}"
              "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
      DEPENDS "${source}"
      DEPFILE "${path}.d")
    target_sources(${target} PRIVATE "${path}")
  endforeach()
endfunction()
