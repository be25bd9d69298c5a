tenon_add_core_library(tenon_tn
  SOURCES Constants.cpp Enums.cpp Extent.cpp Inference.cpp Locations.cpp Ops.cpp Types.cpp)
tenon_tablegen(tenon_tn Enums.td
  Enums.h.inc -gen-enum-decls
  Enums.cpp.inc -gen-enum-defs)
tenon_tablegen(tenon_tn Ops.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)
