// The ops of one thread of a workgroup. Its values are indices of 32 bits, scalars and vectors.
// Integers have no sign, and wrap around.

def Tile_Vector : FixedVectorOfRank<[1]>;
def Tile_Value : AnyTypeOf<[Index, AnySignlessInteger, AnyFloat, Tile_Vector]>;

def Tile_WorkgroupIdOp : Tile_Op<"workgroup_id", [Pure]> {
  let summary = "This workgroup's number, from 0 to the kernel's `workgroups` - 1";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ThreadIdOp : Tile_Op<"thread_id", [Pure]> {
  let summary = "This thread's number within its workgroup";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Waits for the workgroup's threads, and orders their accesses to the scratchpad";
  let assemblyFormat = "attr-dict";
}

def Tile_WhenOp : Tile_Op<"when",
                          [NoTerminator, SingleBlock, NoRegionArguments, RecursiveMemoryEffects]> {
  let summary = "Runs its body if the condition holds";
  let arguments = (ins I1:$condition);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$condition $bodyRegion attr-dict";
}

def Tile_LiteralOp : Tile_Op<"literal", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A constant scalar";
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "attr-dict $value";
}

def Tile_VectorOp : Tile_Op<"vector", [Pure, SameTypeOperands]> {
  let summary = "A vector of a scalar for each lane, or of one for all";
  let arguments = (ins Variadic<Tile_Value>:$lanes);
  let results = (outs Tile_Vector:$result);
  let assemblyFormat = "$lanes attr-dict `:` functional-type($lanes, $result)";
}

def Tile_LaneOp : Tile_Op<"lane", [Pure]> {
  let summary = "One scalar of a vector";
  let arguments = (ins Tile_Vector:$source, I64Attr:$lane);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "$source `[` $lane `]` attr-dict `:` type($source) `to` type($result)";
}

def Tile_VariableOp : Tile_Op<"variable", [AllTypesMatch<["initial", "result"]>]> {
  let summary = "A value that `tile.assign` changes. Each use takes what it holds at that time";
  let arguments = (ins Tile_Value:$initial);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "$initial attr-dict `:` type($result)";
}

def Tile_AssignOp : Tile_Op<"assign", [SameTypeOperands]> {
  let summary = "Changes a `tile.variable`";
  let arguments = (ins Tile_Value:$source, Tile_Value:$variable);
  let assemblyFormat = "$source `to` $variable attr-dict `:` type($variable)";
  let hasVerifier = 1;
}

def Tile_LoadOp : Tile_Op<"load"> {
  let summary = "Reads adjacent elements of a kernel argument or a `tile.alloc`";
  let description = [{ If it is `aligned`, the position is a multiple of the number of lanes. }];
  let arguments = (ins ReadView:$buffer, Index:$position, BoolAttr:$aligned);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $buffer `[` $position `]` `aligned` $aligned attr-dict `:` qualified(type($buffer)) `to`
    type($result)
  }];
}

def Tile_StoreOp : Tile_Op<"store"> {
  let summary = "Writes adjacent elements, as `tile.load` reads them";
  let arguments = (ins Tile_Value:$source, WrittenView:$buffer, Index:$position, BoolAttr:$aligned);
  let assemblyFormat = [{
    $source `to` $buffer `[` $position `]` `aligned` $aligned attr-dict `:` type($source) `to`
    qualified(type($buffer))
  }];
}

def Tile_ComputeOp : Tile_Op<"compute"> {
  let summary = "One machine operation on each lane";
  let description = [{ It is a thread's only work op. docs/tile.md lists the kinds. }];
  let arguments = (ins StrAttr:$kind, Variadic<Tile_Value>:$sources);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "$kind $sources attr-dict `:` functional-type($sources, $result)";
}
