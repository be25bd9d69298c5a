#ifndef TENON_GRAPH_PASSES_TD
#define TENON_GRAPH_PASSES_TD

include "mlir/Pass/PassBase.td"

def EraseStorageTypes : Pass<"tn-erase-storage-types", "::mlir::ModuleOp"> {
  let summary = "Replace the narrow types that are only stored by the ui8 of their codes";
}

def FormIntegerProducts : Pass<"tn-form-integer-products", "::mlir::ModuleOp"> {
  let summary = "Compute contractions and convolutions of dequantized tensors in integers";
}

// On the module, since functions can share the resources that folding frees.
def FoldConstants : Pass<"tn-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Evaluate the ops that depend only on constants";
}

def SinkTransposes : Pass<"tn-sink-transposes", "::mlir::ModuleOp"> {
  let summary = "Move transposes towards the results, until they cancel";
}

def SimplifyViews : Pass<"tn-simplify-views", "::mlir::ModuleOp"> {
  let summary = "Drop and merge the ops that only rearrange elements";
}

def SimplifyArithmetic : Pass<"tn-simplify-arithmetic", "::mlir::ModuleOp"> {
  let summary = "Drop and cheapen elementwise ops with known operands";
}

def HoistInvariants : Pass<"tn-hoist-invariants", "::mlir::ModuleOp"> {
  let summary = "Move what is the same in every iteration out of its loop";
}

def FoldScales : Pass<"tn-fold-scales", "::mlir::ModuleOp"> {
  let summary = "Fold a constant scale and shift of a convolution into its filter and bias";
}

#endif // TENON_GRAPH_PASSES_TD
