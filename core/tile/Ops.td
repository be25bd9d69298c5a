#ifndef TENON_TILE_OPS_TD
#define TENON_TILE_OPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tenon::tile";
  let summary = "A finished kernel, as a portable plugin sees it";
  let description = [{
    Structure ops (kernel, loops, index arithmetic, buffers and views) run on a core's scalar unit
    and reach the emitter as they are. Work ops each go to the queue of one engine, and a plugin's
    rules must rewrite all of them.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Tile_ViewType : TypeDef<Tile_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "Strided elements in one of the machine's memories";
  let description = [{
    `!tile.view<4x8xf32, [64, 1], 2>` has strides of 64 and 1 elements, in memory 2. A stride may
    be zero or negative. Only the address of the first element is a run-time value.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType,
                        ArrayRefParameter<"int64_t">:$strides, "unsigned":$memory);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

//===------------------------------------------------------------------------------------------===//
// Structure
//===------------------------------------------------------------------------------------------===//

def Tile_KernelOp : Tile_Op<"kernel", [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "The program that every core runs";
  let description = [{
    Its arguments are the launch's buffers as one-dimensional views of main memory, inputs first.
    Cores write disjoint elements and never communicate. It ends when all engines are idle.

    On a machine with workgroups every thread runs it instead. It then has the number of its
    `workgroups`, and of its `inputs`, which it only reads.
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$workgroups, OptionalAttr<I64Attr>:$inputs);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasCustomAssemblyFormat = 1;
}

def Tile_ForOp : Tile_Op<"for", [NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Runs its body for each index from `begin` up to but not including `end`";
  let arguments = (ins Index:$begin, Index:$end);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Tile_IfOp : Tile_Op<"if_equal",
                        [NoTerminator, SingleBlock, NoRegionArguments, RecursiveMemoryEffects]> {
  let summary = "Runs its first region if the operands are equal, else its second";
  let arguments = (ins Index:$lhs, Index:$rhs);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = "$lhs `,` $rhs $thenRegion `else` $elseRegion attr-dict";
}

def Tile_ConstantOp : Tile_Op<"constant", [Pure]> {
  let summary = "A signed 64-bit index";
  let arguments = (ins I64Attr:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "$value attr-dict";
}

def Tile_CoreIdOp : Tile_Op<"core_id", [Pure]> {
  let summary = "This core's number, from 0 to the machine's cores - 1";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_IndexOp : Tile_Op<"index", [Pure]> {
  let summary = "Signed index arithmetic";
  let description = [{
    `kind` is add, sub, mul, div, rem, min or max. Division truncates, and is never by zero.
  }];
  let arguments = (ins StrAttr:$kind, Index:$lhs, Index:$rhs);
  let results = (outs Index:$result);
  let assemblyFormat = "$kind $lhs `,` $rhs attr-dict";
  let hasVerifier = 1;
}

def Tile_AllocOp : Tile_Op<"alloc", [MemoryEffects<[MemAlloc]>]> {
  let summary = "A one-dimensional buffer in a scratchpad, at the byte `address`";
  let description = [{ Buffers that are never live together may share addresses. }];
  let arguments = (ins I64Attr:$address);
  let results = (outs Tile_ViewType:$result);
  let assemblyFormat = "`at` $address attr-dict `:` qualified(type($result))";
}

def Tile_ViewOp : Tile_Op<"view", [Pure]> {
  let summary = "The view that starts `offset` elements into a kernel argument or a `tile.alloc`";
  let arguments = (ins Tile_ViewType:$buffer, Index:$offset);
  let results = (outs Tile_ViewType:$result);
  let assemblyFormat = [{
    $buffer `[` $offset `]` attr-dict `:` qualified(type($buffer)) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

//===------------------------------------------------------------------------------------------===//
// Work. Operands are results of `tile.view`; the last one is written. `engine` indexes the
// machine's engines.
//===------------------------------------------------------------------------------------------===//

defvar ReadView = Arg<Tile_ViewType, "", [MemRead]>;
defvar WrittenView = Arg<Tile_ViewType, "", [MemWrite]>;

def Tile_CopyOp : Tile_Op<"copy"> {
  let summary = "Copies between views of one shape and element type, along a route of a DMA engine";
  let arguments = (ins ReadView:$source, WrittenView:$target, I64Attr:$engine);
  let assemblyFormat = [{
    $source `to` $target `on` $engine attr-dict `:` qualified(type($source)) `,`
    qualified(type($target))
  }];
  let hasVerifier = 1;
}

def Tile_PadOp : Tile_Op<"pad"> {
  let summary = "A copy from main memory that fills what lies outside a box with `value`";
  let description = [{
    `bounds` has a begin and an end for each dimension, which may lie outside the shape. An element
    whose every index is in `[begin, end)` is copied. The source of any other is not accessed.
  }];
  let arguments = (ins ReadView:$source, Variadic<Index>:$bounds, WrittenView:$target,
                       AnyAttr:$value, I64Attr:$engine);
  let assemblyFormat = [{
    $source `within` `[` $bounds `]` `to` $target `with` `(` $value `)` `on` $engine attr-dict `:`
    qualified(type($source)) `,` qualified(type($target))
  }];
  let hasVerifier = 1;
}

def Tile_GatherOp : Tile_Op<"gather"> {
  let summary = "A copy in which each element of the source is displaced by its index";
  let description = [{
    The three views have one shape. Each element comes from `indices * stride` elements past its
    place in `source`, which is always within the source's buffer.
  }];
  let arguments = (ins ReadView:$source, ReadView:$indices, WrittenView:$target, I64Attr:$stride,
                       I64Attr:$engine);
  let assemblyFormat = [{
    $source `by` $indices `times` $stride `to` $target `on` $engine attr-dict `:`
    qualified(type($source)) `,` qualified(type($indices)) `,` qualified(type($target))
  }];
  let hasVerifier = 1;
}

def Tile_ContractOp : Tile_Op<"contract"> {
  let summary = "Stores or, with `accumulate`, adds the product of two dense row-major matrices";
  let arguments = (ins ReadView:$lhs, ReadView:$rhs,
                       Arg<Tile_ViewType, "", [MemRead, MemWrite]>:$target,
                       BoolAttr:$accumulate, I64Attr:$engine);
  let assemblyFormat = [{
    $lhs `,` $rhs `to` $target `accumulate` $accumulate `on` $engine attr-dict `:`
    qualified(type($lhs)) `,` qualified(type($rhs)) `,` qualified(type($target))
  }];
  let hasVerifier = 1;
}

def Tile_FillOp : Tile_Op<"fill"> {
  let summary = "Sets every element to `value`, a number of the view's element type";
  let arguments = (ins WrittenView:$target, AnyAttr:$value, I64Attr:$engine);
  let assemblyFormat = [{
    $target `with` `(` $value `)` `on` $engine attr-dict `:` qualified(type($target))
  }];
  let hasVerifier = 1;
}

def Tile_MapOp : Tile_Op<"map"> {
  let summary = "One elementwise operation on views of one shape";
  let description = [{
    `kind` and its meaning are those of `tn.map`, or `mac`, which adds its third source to the
    product of the others. The target is either exactly one of the sources or disjoint from them.
    A `cast` to the same type is a copy.
  }];
  let arguments = (ins StrAttr:$kind, Arg<Variadic<Tile_ViewType>, "", [MemRead]>:$sources,
                       WrittenView:$target, I64Attr:$engine);
  let assemblyFormat = [{
    $kind $sources `to` $target `on` $engine attr-dict `:` type($sources) `to`
    qualified(type($target))
  }];
  let hasVerifier = 1;
}

def Tile_ReduceOp : Tile_Op<"reduce"> {
  let summary = "Reduces the dimensions in which the target, of the source's rank, has size 1";
  let description = [{ `kind` is sum, product, max or min. The target is overwritten. }];
  let arguments = (ins StrAttr:$kind, ReadView:$source, WrittenView:$target, I64Attr:$engine);
  let assemblyFormat = [{
    $kind $source `to` $target `on` $engine attr-dict `:` qualified(type($source)) `to`
    qualified(type($target))
  }];
  let hasVerifier = 1;
}

class Tile_EventOp<string mnemonic> : Tile_Op<mnemonic> {
  let arguments = (ins I64Attr:$from, I64Attr:$to, I64Attr:$event);
  let assemblyFormat = "`from` $from `to` $to `event` $event attr-dict";
}

def Tile_SignalOp : Tile_EventOp<"signal"> {
  let summary = "Adds one to the event, once engine `from` has finished all its earlier work";
}

def Tile_WaitOp : Tile_EventOp<"wait"> {
  let summary = "Holds the later work of engine `to` until the event is positive, and takes one";
}

include "core/tile/ThreadOps.td"

#endif
