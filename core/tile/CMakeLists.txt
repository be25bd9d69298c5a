tenon_add_core_library(tenon_tile SOURCES Ops.cpp LIBRARIES tenon_tn)
tenon_tablegen(tenon_tile Ops.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Types.h.inc -gen-typedef-decls
  Types.cpp.inc -gen-typedef-defs
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)
