# Builds version 1's sources with no header of today's. tests/lit/kit/frozen.test runs the results.
set(v1 "${CMAKE_CURRENT_SOURCE_DIR}/v1")

foreach(plugin IN ITEMS example acme)
  add_library(frozen_${plugin} MODULE v1/${plugin}/Plugin.cpp)
  _tenon_embed(frozen_${plugin} tenon_embedded_dialect "${v1}/${plugin}/Dialect.irdl")
  _tenon_embed(frozen_${plugin} tenon_embedded_rules "${v1}/${plugin}/Rules.pdl")
  target_include_directories(frozen_${plugin} SYSTEM PRIVATE v1/include)
  set_target_properties(frozen_${plugin} PROPERTIES
    PREFIX ""
    OUTPUT_NAME tenon-${plugin}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins/frozen"
    CXX_VISIBILITY_PRESET hidden)
  # A later compiler may have new warnings, and these files cannot be mended.
  target_compile_options(frozen_${plugin} PRIVATE -w)
endforeach()
