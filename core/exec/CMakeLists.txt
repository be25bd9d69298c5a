tenon_add_core_library(tenon_exec SOURCES Arena.cpp Ops.cpp LIBRARIES tenon_tn)
tenon_tablegen(tenon_exec Ops.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Attributes.h.inc -gen-attrdef-decls
  Attributes.cpp.inc -gen-attrdef-defs
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)
