#ifndef TENON_TN_OPS_TD
#define TENON_TN_OPS_TD

include "core/tn/Enums.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TnDialect : Dialect {
  let name = "tn";
  let summary = "Tensor primitives, and composites made of them";
  let cppNamespace = "::tenon::tn";
}

def Tn_Element : Type<CPred<"::tenon::tn::isElementType($_self)">,
                      "boolean, 8- to 64-bit integer, f16, bf16, f32, f64 or storage type">;
def Tn_Tensor : RankedTensorOf<[Tn_Element], [CPred<"::tenon::tn::hasExtents($_self)">],
                               "static or bounded tensor">;
def Tn_Size : 0DTensorOf<[I64]>,
    BuildableType<"::mlir::RankedTensorType::get({}, $_builder.getI64Type())">;
def Tn_Condition : 0DTensorOf<[I1]>,
    BuildableType<"::mlir::RankedTensorType::get({}, $_builder.getI1Type())">;
def Tn_TensorOrScalar : AnyTypeOf<[Tn_Tensor, Tn_Element]>;

class Tn_Op<string mnemonic, list<Trait> traits = []>
    : Op<TnDialect, mnemonic, !listconcat(traits, [Pure])> {
  let results = (outs Tn_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

// The result type follows from the operands and attributes, and inferring it verifies the op.
class Tn_InferredOp<string mnemonic> : Tn_Op<mnemonic, [InferTypeOpAdaptor]>;

// The result type is given, and says part of what the op does.
class Tn_TypedOp<string mnemonic> : Tn_Op<mnemonic> {
  let hasVerifier = 1;
}

def Tn_ConstantOp : Tn_Op<"constant", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Dense elements if small or a splat, and otherwise a dense resource";
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
}

def Tn_MapOp : Tn_TypedOp<"map"> {
  let summary = "Applies one operation to scalars, or to each element of tensors of one shape";
  let description = [{
    Signless integers are signed, and integer arithmetic wraps. `div` and `rem` truncate, and give
    0 for an integer divisor of 0. `max` and `min` propagate NaN. `round` takes halves to even.
    `cast` from float to integer truncates and saturates, with NaN giving 0; to i1 it is `x != 0`.
    `bitcast` reads an element's bytes as another type of their size, other than i1.
  }];
  let arguments = (ins Tn_MapKindAttr:$kind, Variadic<Tn_TensorOrScalar>:$inputs);
  let results = (outs Tn_TensorOrScalar:$result);
  let assemblyFormat = "$kind $inputs attr-dict `:` functional-type(operands, results)";
  let builders = [
    // Infers the result type of every kind but `cast` and `bitcast`.
    OpBuilder<(ins "MapKind":$kind, "::mlir::ValueRange":$inputs)>
  ];
}

def Tn_BroadcastOp : Tn_TypedOp<"broadcast"> {
  let summary = "Input dimension i becomes result dimension `dimensions[i]`; size 1 may stretch";
  let arguments = (ins Tn_Tensor:$input, DenseI64ArrayAttr:$dimensions);
}

def Tn_TransposeOp : Tn_InferredOp<"transpose"> {
  let summary = "Result dimension i is input dimension `permutation[i]`";
  let arguments = (ins Tn_Tensor:$input, DenseI64ArrayAttr:$permutation);
}

def Tn_ReshapeOp : Tn_TypedOp<"reshape"> {
  let summary = "The same storage, in row-major order, under another shape and other extents";
  let arguments = (ins Tn_Tensor:$input);
}

def Tn_SliceOp : Tn_TypedOp<"slice"> {
  let summary = "`result[i] = input[starts + i * steps]`; a step may be negative";
  let arguments = (ins Tn_Tensor:$input, DenseI64ArrayAttr:$starts, DenseI64ArrayAttr:$steps);
}

def Tn_PadOp : Tn_InferredOp<"pad"> {
  let summary = "Adds `low` elements of `value` before each dimension, and `high` after it";
  let arguments = (ins Tn_Tensor:$input, DenseI64ArrayAttr:$low, DenseI64ArrayAttr:$high,
                       TypedAttrInterface:$value);
}

def Tn_ConcatOp : Tn_InferredOp<"concat"> {
  let summary = "Joins tensors along `axis`";
  let arguments = (ins Variadic<Tn_Tensor>:$inputs, I64Attr:$axis);
}

def Tn_IotaOp : Tn_TypedOp<"iota"> {
  let summary = "Each element is its own index along `axis`";
  let arguments = (ins I64Attr:$axis);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tn_GatherOp : Tn_InferredOp<"gather"> {
  let summary = "Replaces dimension `axis` of `data` by the dimensions of `indices`";
  let description = [{
    A negative index counts from the end. An index that is still out of range is clamped.
  }];
  let arguments = (ins Tn_Tensor:$data, Tn_Tensor:$indices, I64Attr:$axis);
}

def Tn_ReduceOp : Tn_InferredOp<"reduce"> {
  let summary = "Reduces over `axes`, which increase, and drops them";
  let arguments = (ins Tn_ReduceKindAttr:$kind, Tn_Tensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type(operands, results)";
}

def Tn_ContractOp : Tn_InferredOp<"contract"> {
  let summary = "A sum of products. The result has the batch, free lhs and free rhs dimensions";
  let arguments = (ins Tn_Tensor:$lhs, Tn_Tensor:$rhs,
                       DenseI64ArrayAttr:$lhs_batch, DenseI64ArrayAttr:$rhs_batch,
                       DenseI64ArrayAttr:$lhs_contracting, DenseI64ArrayAttr:$rhs_contracting);
  let extraClassDeclaration = [{
    /// The dimensions of an operand that are neither batched nor contracted, in order.
    ::llvm::SmallVector<int64_t> getLhsFree();
    ::llvm::SmallVector<int64_t> getRhsFree();
  }];
}

def Tn_ConvolveOp : Tn_InferredOp<"convolve"> {
  let summary = "Correlates [N, spatial..., C] with [spatial..., C/groups, O], without padding";
  let arguments = (ins Tn_Tensor:$input, Tn_Tensor:$filter, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations, I64Attr:$groups);
}

def Tn_WindowOp : Tn_InferredOp<"window"> {
  let summary = "Reduces each position of a sliding window, without padding";
  let arguments = (ins Tn_ReduceKindAttr:$kind, Tn_Tensor:$input, DenseI64ArrayAttr:$sizes,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type(operands, results)";
}

def Tn_ScanOp : Tn_InferredOp<"scan"> {
  let summary = "Each element reduces the input along `axis`, up to and including its own position";
  let arguments = (ins Tn_ReduceKindAttr:$kind, Tn_Tensor:$input, I64Attr:$axis);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type(operands, results)";
}

def Tn_SortOp : Tn_InferredOp<"sort"> {
  let summary = "The i64 positions along `axis` that put the input in order";
  let description = [{ Equal elements keep their order, and NaN is the largest value. }];
  let arguments = (ins Tn_Tensor:$input, I64Attr:$axis, BoolAttr:$descending);
}

def Tn_ScatterOp : Tn_InferredOp<"scatter"> {
  let summary = "The matrix `data`, with row `rows[i]` replaced by or combined with `updates[i]`";
  let description = [{
    Updates take effect in order. One whose row is negative or past the end is dropped.
  }];
  let arguments = (ins Tn_Tensor:$data, Tn_Tensor:$rows, Tn_Tensor:$updates,
                       OptionalAttr<Tn_ReduceKindAttr>:$kind);
}

def Tn_BindOp : Op<TnDialect, "bind", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a symbol its value, for all that this op dominates";
  let arguments = (ins Tn_Size:$value, ConfinedAttr<I64Attr, [IntNonNegative]>:$symbol);
  let assemblyFormat = "$value `as` $symbol attr-dict";
}

def Tn_ExtentOp : Tn_Op<"extent"> {
  let summary = "The value of a symbol";
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$symbol);
  let results = (outs Tn_Size:$result);
  let assemblyFormat = "$symbol attr-dict `:` type($result)";
}

def Tn_CheckOp : Op<TnDialect, "check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the run with `message` unless the condition holds";
  let arguments = (ins Tn_Condition:$condition, StrAttr:$message);
  let assemblyFormat = "$condition $message attr-dict";
}

class Tn_RegionOp<string mnemonic, list<Trait> traits = []>
    : Op<TnDialect, mnemonic, !listconcat(traits, [RecursiveMemoryEffects, SingleBlock])> {
  let results = (outs Variadic<Tn_Tensor>:$results);
  let hasRegionVerifier = 1;
}

def Tn_IfOp : Tn_RegionOp<"if", [NoRegionArguments]> {
  let summary = "Runs one of its regions, and gives what that yields";
  let arguments = (ins Tn_Condition:$condition);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    $condition (`->` type($results)^)? attr-dict-with-keyword $thenRegion `else` $elseRegion
  }];
}

def Tn_LoopOp : Tn_RegionOp<"loop"> {
  let summary = "Runs its body on the values that it carries, while the first of them is true";
  let arguments = (ins Variadic<Tn_Tensor>:$initial);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    `(` $initial `)` attr-dict-with-keyword `:` functional-type($initial, $results) $bodyRegion
  }];
}

def Tn_CompositeOp : Tn_RegionOp<"composite", [IsolatedFromAbove]> {
  let summary = "A named high-level op that carries its own decomposition";
  let description = [{
    The body takes the inputs as arguments and yields the results, and defines the op's meaning.
    `name` and `parameters` let a target recognize the op without reading the body.
  }];
  let arguments = (ins StrAttr:$name, Variadic<Tn_Tensor>:$inputs, DictionaryAttr:$parameters);
  let regions = (region SizedRegion<1>:$decomposition);
  let assemblyFormat = [{
    $name `(` $inputs `)` $parameters attr-dict-with-keyword `:` functional-type($inputs, $results)
    $decomposition
  }];
}

def Tn_YieldOp : Tn_Op<"yield", [Terminator, ParentOneOf<["CompositeOp", "IfOp", "LoopOp"]>]> {
  let summary = "Ends a region with its results";
  let arguments = (ins Variadic<Tn_Tensor>:$values);
  let results = (outs);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // TENON_TN_OPS_TD
