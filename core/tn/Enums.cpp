#include "core/tn/Enums.h"

#include "core/tn/Types.h"

#include "core/tn/Enums.cpp.inc"

using namespace mlir;

namespace tenon::tn {

unsigned operandCount(MapKind kind) {
  using enum MapKind;
  if (kind == Requantize)
    return 4;
  if (kind == Select)
    return 3;
  bool isBinary = isComparison(kind) ||
                  llvm::is_contained({Add, Sub, Mul, Div, Rem, Max, Min, Pow, And, Or, Xor}, kind);
  return isBinary ? 2 : 1;
}

bool isComparison(MapKind kind) {
  using enum MapKind;
  return llvm::is_contained({Eq, Ne, Lt, Le, Gt, Ge}, kind);
}

bool isDefinedOn(MapKind kind, Type elementType) {
  using enum MapKind;
  if (isStorageType(elementType))
    return kind == Select || kind == Bitcast;
  if (llvm::is_contained({Eq, Ne, Select, Cast}, kind))
    return true;
  if (kind == Requantize)
    return elementType.isSignlessInteger(8) || elementType.isSignlessInteger(32);
  if (llvm::is_contained({And, Or, Xor, Not}, kind))
    return isa<IntegerType>(elementType);
  if (llvm::is_contained({Pow, Exp, Log, Sqrt, Tanh, Erf, Sin, Cos, Floor, Ceil, Round}, kind))
    return isa<FloatType>(elementType);
  return !elementType.isInteger(1);
}

MapKind combinerOf(ReduceKind kind) {
  switch (kind) {
  case ReduceKind::Sum:
    return MapKind::Add;
  case ReduceKind::Product:
    return MapKind::Mul;
  case ReduceKind::Max:
    return MapKind::Max;
  case ReduceKind::Min:
    return MapKind::Min;
  }
  llvm_unreachable("unknown reduction");
}

TypedAttr identityOf(ReduceKind kind, Type elementType) {
  bool isExtremum = kind == ReduceKind::Max || kind == ReduceKind::Min;
  int neutral = kind == ReduceKind::Product ? 1 : 0;
  if (auto type = dyn_cast<FloatType>(elementType)) {
    if (!isExtremum)
      return FloatAttr::get(type, neutral);
    return FloatAttr::get(type, APFloat::getInf(type.getFloatSemantics(), kind == ReduceKind::Max));
  }
  if (!isExtremum)
    return IntegerAttr::get(elementType, neutral);
  unsigned width = elementType.getIntOrFloatBitWidth();
  bool isUnsigned = elementType.isUnsignedInteger();
  return IntegerAttr::get(elementType, kind == ReduceKind::Max
                                           ? llvm::APSInt::getMinValue(width, isUnsigned)
                                           : llvm::APSInt::getMaxValue(width, isUnsigned));
}

} // namespace tenon::tn
