tenon_add_plugin(softmax SOURCES Plugin.cpp DIALECT Dialect.irdl RULES Rules.pdll
                 OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/plugins/softmax")
