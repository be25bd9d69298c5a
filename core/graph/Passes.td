#ifndef TENON_GRAPH_PASSES_TD
#define TENON_GRAPH_PASSES_TD

include "mlir/Pass/PassBase.td"

def EraseStorageTypes : Pass<"tn-erase-storage-types", "::mlir::ModuleOp"> {
  let summary = "Replace the narrow types that are only stored by the ui8 of their codes";
}

def HoistQuantization : Pass<"tn-hoist-quantization", "::mlir::ModuleOp"> {
  let summary = "Make 8-bit tensors signed, and quantize before the ops that only select elements";
}

def FormIntegerProducts : Pass<"tn-form-integer-products", "::mlir::ModuleOp"> {
  let summary = "Compute contractions and convolutions of dequantized tensors in integers";
  let options = [Option<"inFixedPoint", "fixed-point", "bool", "false",
                        "Requantize by a multiplier and a shift">];
}

def FormIntegerLayers : Pass<"tn-form-integer-layers", "::mlir::ModuleOp"> {
  let summary = "Compute sums, pools and activations between quantized tensors in integers";
}

def ReducePrecision : Pass<"tn-reduce-precision", "::mlir::ModuleOp"> {
  let summary = "Give f32 tensors a 16-bit type where that is safe";
  let options = [Option<"bfloat", "bfloat", "bool", "false", "Use bf16 rather than f16">];
}

def WidenProducts : Pass<"tn-widen-products", "::mlir::ModuleOp"> {
  let summary = "Sum the products of 16-bit floats in f32";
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

def MergeSiblingProducts : Pass<"tn-merge-sibling-products", "::mlir::ModuleOp"> {
  let summary = "Make one product of those that multiply one tensor by several weights";
}

def RecognizeComposites : Pass<"tn-recognize-composites", "::mlir::ModuleOp"> {
  let summary = "Make composites of softmax, normalizations, GELU and attention written as small ops";
}

def ChunkAttention : Pass<"tn-chunk-attention", "::mlir::ModuleOp"> {
  let summary = "Decompose attention over many keys to an online softmax";
  let options = [Option<"keys", "keys", "int64_t", "128", "About the most keys in a chunk">];
}

def FoldScales : Pass<"tn-fold-scales", "::mlir::ModuleOp"> {
  let summary = "Fold a constant scale and shift of a convolution into its filter and bias";
}

#endif // TENON_GRAPH_PASSES_TD
