#include "core/target/Types.h"

#include <mlir/IR/Builders.h>

using namespace mlir;

namespace tenon {

TenonElementType toElementType(Type type) {
  for (TenonElementType candidate = TENON_TYPE_BOOL; candidate <= TENON_TYPE_F64; ++candidate)
    if (toMlirType(type.getContext(), candidate) == type)
      return candidate;
  return TENON_TYPE_UNKNOWN;
}

Type toMlirType(MLIRContext *context, TenonElementType type) {
  Builder builder(context);
  switch (type) {
  case TENON_TYPE_BOOL:
    return builder.getI1Type();
  case TENON_TYPE_I8:
    return builder.getIntegerType(8);
  case TENON_TYPE_I16:
    return builder.getIntegerType(16);
  case TENON_TYPE_I32:
    return builder.getIntegerType(32);
  case TENON_TYPE_I64:
    return builder.getIntegerType(64);
  case TENON_TYPE_U8:
    return builder.getIntegerType(8, /*isSigned=*/false);
  case TENON_TYPE_U16:
    return builder.getIntegerType(16, /*isSigned=*/false);
  case TENON_TYPE_U32:
    return builder.getIntegerType(32, /*isSigned=*/false);
  case TENON_TYPE_U64:
    return builder.getIntegerType(64, /*isSigned=*/false);
  case TENON_TYPE_F16:
    return builder.getF16Type();
  case TENON_TYPE_BF16:
    return builder.getBF16Type();
  case TENON_TYPE_F32:
    return builder.getF32Type();
  case TENON_TYPE_F64:
    return builder.getF64Type();
  default:
    return {};
  }
}

} // namespace tenon
