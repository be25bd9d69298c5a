tenon_add_plugin(echo SOURCES Plugin.cpp DIALECT Dialect.irdl RULES Rules.pdll
                 OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins/echo")
tenon_add_native_half(echo SOURCES Native.cpp)
