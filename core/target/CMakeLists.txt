tenon_add_core_library(tenon_target
  SOURCES
    Backend.cpp Callbacks.cpp CheckRules.cpp ConstraintLibrary.cpp Digest.cpp Faults.cpp IrView.cpp
    NativeHalf.cpp PluginDialect.cpp PluginOp.cpp RuleRewriter.cpp Rules.cpp Tabulate.cpp Types.cpp
  LIBRARIES tenon_evaluate tenon_hal tenon_tile tenon_tn)
