# Variants of the npu plugin, each with one change.
set(npu "${PROJECT_SOURCE_DIR}/plugins/npu")

function(add_npu_variant name entry rules)
  tenon_add_plugin(${name}
    SOURCES "${entry}"
    LIBRARIES tenon_npu
    DIALECT "${npu}/Dialect.irdl"
    RULES "${rules}"
    OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins/npu")
  target_include_directories(tenon_plugin_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
endfunction()

add_custom_command(
  OUTPUT WithoutExp.pdll
  COMMAND sed -z "s/Pattern Exp =>[^;]*;//" "${npu}/Rules.pdll" > WithoutExp.pdll
  DEPENDS "${npu}/Rules.pdll"
  VERBATIM)
add_npu_variant(npu_without_exp "${npu}/Plugin.cpp" "${CMAKE_CURRENT_BINARY_DIR}/WithoutExp.pdll")

add_npu_variant(npu_shallow_products ShallowProducts.cpp "${npu}/Rules.pdll")
add_npu_variant(npu_steered Steered.cpp "${npu}/Rules.pdll")
add_npu_variant(npu_bad_epilogue BadEpilogue.cpp "${npu}/Rules.pdll")
