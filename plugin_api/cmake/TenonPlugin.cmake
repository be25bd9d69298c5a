# Builds plugins, in Tenon's own tree or against an installed SDK.

# tenon_add_plugin(<name> SOURCES <file>... [LIBRARIES <target>...]
#                  [DIALECT <file.irdl>] [RULES <file.pdll>] [OUTPUT_DIRECTORY <folder>])
#
# Adds the target tenon_plugin_<name>, which builds tenon-<name>.so. The dialect and the compiled
# rules are embedded as tenon_embedded_dialect and tenon_embedded_rules. The output folder defaults
# to TENON_PLUGIN_DIRECTORY if that is set.
function(tenon_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DIALECT;RULES;OUTPUT_DIRECTORY" "SOURCES;LIBRARIES")
  set(target tenon_plugin_${name})
  if(NOT arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY "${TENON_PLUGIN_DIRECTORY}")
  endif()
  if(NOT arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  _tenon_add_module(${target} tenon-${name} "${arg_OUTPUT_DIRECTORY}" tenon_plugin_entry)
  target_sources(${target} PRIVATE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  if(arg_DIALECT)
    cmake_path(ABSOLUTE_PATH arg_DIALECT)
    _tenon_embed(${target} tenon_embedded_dialect "${arg_DIALECT}")
  endif()
  if(arg_RULES)
    cmake_path(ABSOLUTE_PATH arg_RULES)
    _tenon_compile_rules(${target} "${arg_RULES}")
  endif()
endfunction()

# tenon_add_native_half(<name> SOURCES <file>... [LIBRARIES <target>...])
#
# Adds the target tenon_native_<name>, which builds native/tenon-<name>-native.so beside the plugin
# <name>. Call find_package(MLIR) first.
function(tenon_add_native_half name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "The native half of ${name} needs clang: with another compiler its trait "
                        "IDs differ from libMLIR's.")
  endif()
  set(target tenon_native_${name})
  get_target_property(folder tenon_plugin_${name} LIBRARY_OUTPUT_DIRECTORY)

  _tenon_add_module(${target} tenon-${name}-native "${folder}/native" tenon_native_entry)
  target_sources(${target} PRIVATE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  tenon_link_mlir(${target} PRIVATE)
  # An MLIRContext keeps pointers into the library, and may outlive the plugin.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

# tenon_link_mlir(<target> PRIVATE|PUBLIC|INTERFACE)
#
# Compiles against the shared MLIR, and finds it at run time. Call find_package(MLIR) first.
function(tenon_link_mlir target scope)
  target_include_directories(${target} SYSTEM ${scope} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
  target_link_libraries(${target} ${scope} MLIR LLVM)
  # CMake leaves a folder out of the run path if the compiler searches it by default, and clang
  # searches this one whenever libc++ is installed there. The loader does not.
  target_link_options(${target} ${scope} "LINKER:-rpath,${LLVM_LIBRARY_DIR}")
endfunction()

# A library to be opened at run time, which exports `entry` and nothing else.
function(_tenon_add_module target file folder entry)
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/${target}.exports")
  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: ${entry}; local: *; };\n")
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE Tenon::plugin_api)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}")
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY "${folder}"
    LINK_DEPENDS "${exports}"
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(_tenon_embed target symbol input)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/TenonEmbed.cmake")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}.${symbol}.cpp")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${output}" -DSYMBOL=${symbol}
            -P "${script}"
    DEPENDS "${input}" "${script}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

# The host cannot read PDLL, since libMLIR lacks its parser.
function(_tenon_compile_rules target input)
  find_program(TENON_MLIR_PDLL NAMES mlir-pdll-22 mlir-pdll HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}.pdl")
  cmake_path(GET input PARENT_PATH folder)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${TENON_MLIR_PDLL}" -x=mlir "${input}" -o "${output}" -d "${output}.d" "-I${folder}"
            "-I$<JOIN:$<TARGET_PROPERTY:Tenon::plugin_api,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
    DEPENDS "${input}"
    DEPFILE "${output}.d"
    COMMAND_EXPAND_LISTS
    VERBATIM)
  _tenon_embed(${target} tenon_embedded_rules "${output}")
endfunction()
