set(example "${PROJECT_SOURCE_DIR}/plugins/example")
tenon_add_plugin(faulty
  SOURCES Plugin.cpp DIALECT "${example}/Dialect.irdl" RULES "${example}/Rules.pdll"
  OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins/faulty")
set_target_properties(tenon_plugin_faulty PROPERTIES OUTPUT_NAME tenon-example)
target_include_directories(tenon_plugin_faulty PRIVATE "${example}")
