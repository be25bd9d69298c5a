#ifndef TENON_EXEC_OPS_TD
#define TENON_EXEC_OPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Exec_Dialect : Dialect {
  let name = "exec";
  let cppNamespace = "::tenon::exec";
  let summary = "Where and how the compiler has decided to run a model";
  let description = [{
    Private to the compiler: no plugin sees it, so it has no version. A kernel is a module nested
    in the model's, which lets kernels compile in parallel.
  }];
  let useDefaultAttributePrinterParser = 1;
}

def Exec_ScheduleAttr : AttrDef<Exec_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "The loop order and tile sizes of one group";
  let description = [{
    `order` lists the group's loops from the outermost, and `extents` and `tiles` follow it. In a
    tile, the elements of loop `lanes` lie side by side, `width` of them in a vector. `branch` is
    the path through the plugin's constraint tree that gave the order. A workgroup has `threads`
    along each loop, and if `staged` they share a contraction's factors through the scratchpad.
    Each lane sums `depth` terms in one dot product.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$order, "::mlir::DenseI64ArrayAttr":$extents,
                        "::mlir::DenseI64ArrayAttr":$tiles, "unsigned":$lanes,
                        DefaultValuedParameter<"int64_t", "1">:$width,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$threads,
                        DefaultValuedParameter<"bool", "false">:$staged,
                        DefaultValuedParameter<"int64_t", "1">:$depth,
                        "::mlir::StringAttr":$branch);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Exec_BandAttr : AttrDef<Exec_Dialect, "Band"> {
  let mnemonic = "band";
  let summary = "The loops that a group shares with the others of its chain, and their blocks";
  let description = [{
    `reserved` bytes of local memory are set aside for the tensors that pass between the groups, in
    which an element takes at least `word` bytes. If this group `spills`, its result passes through
    a scratch buffer in main memory instead.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$loops, "::mlir::DenseI64ArrayAttr":$extents,
                        "::mlir::DenseI64ArrayAttr":$blocks, "uint64_t":$reserved,
                        DefaultValuedParameter<"int64_t", "1">:$word,
                        DefaultValuedParameter<"bool", "false">:$spills,
                        "::mlir::StringAttr":$branch);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Exec_RefusalAttr : AttrDef<Exec_Dialect, "Refusal"> {
  let mnemonic = "refusal";
  let summary = "Why a requested target did not get a node";
  let description = [{
    With `fallback`, the node went to the host for want of a target. With `by_cost`, the target would
    have taken it.
  }];
  let parameters = (ins StringRefParameter<>:$node, StringRefParameter<>:$op,
                        StringRefParameter<>:$target, StringRefParameter<>:$reason,
                        DefaultValuedParameter<"bool", "false">:$fallback,
                        DefaultValuedParameter<"bool", "false">:$by_cost,
                        StringRefParameter<"the Python file and line", [{""}]>:$source);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Exec_LaunchOp : Op<Exec_Dialect, "launch",
                       [Pure, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on the kernel's device";
  let description = [{
    The kernel sees each tensor as a flat buffer. Outputs never share memory with inputs, unless
    `exec.in_place` says so.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyStaticShapeTensor>:$inputs);
  let results = (outs Variadic<AnyStaticShapeTensor>:$outputs);
  let assemblyFormat = "$kernel `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)";
}

def Exec_TransferOp : Op<Exec_Dialect, "transfer", [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Copies a tensor to a device, which may be the one that holds it";
  let arguments = (ins AnyStaticShapeTensor:$source, I64Attr:$device);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$source `to` $device attr-dict `:` type($result)";
}

#endif
