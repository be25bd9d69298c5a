tenon_add_core_library(tenon_target_types SOURCES Types.cpp LIBRARIES Tenon::plugin_api)

tenon_add_core_library(tenon_target
  SOURCES
    Backend.cpp Callbacks.cpp CheckRules.cpp ConstraintLibrary.cpp Digest.cpp Faults.cpp IrView.cpp
    NativeHalf.cpp PluginDialect.cpp PluginOp.cpp RuleRewriter.cpp Rules.cpp Steering.cpp
    Tabulate.cpp
  LIBRARIES tenon_evaluate tenon_hal tenon_target_types tenon_tile tenon_tn)
