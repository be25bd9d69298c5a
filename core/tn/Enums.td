#ifndef TENON_TN_ENUMS_TD
#define TENON_TN_ENUMS_TD

include "mlir/IR/CommonAttrConstraints.td"
include "mlir/IR/EnumAttr.td"

def Tn_MapKind : I32Enum<"MapKind", "an elementwise operation", [
  I32EnumCase<"Add", 0, "add">,
  I32EnumCase<"Sub", 1, "sub">,
  I32EnumCase<"Mul", 2, "mul">,
  I32EnumCase<"Div", 3, "div">,
  I32EnumCase<"Rem", 4, "rem">,
  I32EnumCase<"Max", 5, "max">,
  I32EnumCase<"Min", 6, "min">,
  I32EnumCase<"Pow", 7, "pow">,
  I32EnumCase<"Neg", 8, "neg">,
  I32EnumCase<"Abs", 9, "abs">,
  I32EnumCase<"Exp", 10, "exp">,
  I32EnumCase<"Log", 11, "log">,
  I32EnumCase<"Sqrt", 12, "sqrt">,
  I32EnumCase<"Tanh", 13, "tanh">,
  I32EnumCase<"Erf", 14, "erf">,
  I32EnumCase<"Sin", 15, "sin">,
  I32EnumCase<"Cos", 16, "cos">,
  I32EnumCase<"Floor", 17, "floor">,
  I32EnumCase<"Ceil", 18, "ceil">,
  I32EnumCase<"Round", 19, "round">,
  I32EnumCase<"And", 20, "and">,
  I32EnumCase<"Or", 21, "or">,
  I32EnumCase<"Xor", 22, "xor">,
  I32EnumCase<"Not", 23, "not">,
  I32EnumCase<"Eq", 24, "eq">,
  I32EnumCase<"Ne", 25, "ne">,
  I32EnumCase<"Lt", 26, "lt">,
  I32EnumCase<"Le", 27, "le">,
  I32EnumCase<"Gt", 28, "gt">,
  I32EnumCase<"Ge", 29, "ge">,
  I32EnumCase<"Select", 30, "select">,
  I32EnumCase<"Cast", 31, "cast">,
  I32EnumCase<"Requantize", 32, "requantize">,
  I32EnumCase<"Bitcast", 33, "bitcast">
]> {
  let cppNamespace = "::tenon::tn";
}

def Tn_ReduceKind : I32Enum<"ReduceKind", "a reduction", [
  I32EnumCase<"Sum", 0, "sum">,
  I32EnumCase<"Product", 1, "product">,
  I32EnumCase<"Max", 2, "max">,
  I32EnumCase<"Min", 3, "min">
]> {
  let cppNamespace = "::tenon::tn";
}

// A kind is stored as its name, so that a PDL rule matches it as a plain string. C++ sees the enum.
class Tn_KindAttr<EnumInfo kind> : Attr<
    And<[StrAttr.predicate,
         CPred<"::tenon::tn::symbolize" # kind.className #
               "(::llvm::cast<::mlir::StringAttr>($_self).getValue()).has_value()">]>,
    "the name of " # kind.summary> {
  let storageType = "::mlir::StringAttr";
  let returnType = "::tenon::tn::" # kind.className;
  let valueType = NoneType;
  let convertFromStorage = "*::tenon::tn::symbolize" # kind.className # "($_self.getValue())";
  let constBuilderCall = "$_builder.getStringAttr(::tenon::tn::stringifyEnum($0))";
}

def Tn_MapKindAttr : Tn_KindAttr<Tn_MapKind>;
def Tn_ReduceKindAttr : Tn_KindAttr<Tn_ReduceKind>;

#endif // TENON_TN_ENUMS_TD
