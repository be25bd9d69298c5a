# Two plugins of known costs: nanoseconds for an addition and for an exponential, and watts.
function(add_priced_plugin name add exp watts)
  configure_file(Dialect.irdl.in ${name}.irdl @ONLY)
  configure_file(Rules.pdll.in ${name}.pdll @ONLY)
  tenon_add_plugin(${name}
    SOURCES Plugin.cpp
    DIALECT "${CMAKE_CURRENT_BINARY_DIR}/${name}.irdl"
    RULES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pdll"
    OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins/priced")
  target_compile_definitions(tenon_plugin_${name} PRIVATE
    PRICED_NAME="${name}" PRICED_ADD=${add} PRICED_EXP=${exp} PRICED_WATTS=${watts})
endfunction()

add_priced_plugin(adder 0.001 0.003 100)
add_priced_plugin(raiser 0.004 0.001 1)
