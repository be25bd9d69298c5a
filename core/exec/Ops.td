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
  let summary = "The loop order and tile sizes of one loop nest";
  let description = [{
    `extents` and `tiles` have an entry for each of the nest's loops, the parallel ones first.
    `order` lists the parallel loops from the outermost; the reduction loops run inside them. In a
    tile, `lanes` is the loop whose elements lie side by side, `width` of them in a vector.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$extents, "::mlir::DenseI64ArrayAttr":$tiles,
                        "::mlir::DenseI64ArrayAttr":$order, "unsigned":$lanes,
                        DefaultValuedParameter<"int64_t", "1">:$width);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Exec_FallbackAttr : AttrDef<Exec_Dialect, "Fallback"> {
  let mnemonic = "fallback";
  let summary = "A node of the model that the requested targets declined, and why";
  let parameters = (ins StringRefParameter<>:$node, StringRefParameter<>:$op,
                        StringRefParameter<>:$reason,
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
