#include "core/target/Types.h"

#include <mlir/IR/Builders.h>

using namespace mlir;

namespace tenon {

TenonElementType toElementType(Type type) {
  for (TenonElementType candidate = TENON_TYPE_BOOL; candidate <= TENON_TYPE_U2; ++candidate)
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
  case TENON_TYPE_F8E4M3FN:
    return builder.getType<Float8E4M3FNType>();
  case TENON_TYPE_F8E4M3FNUZ:
    return builder.getType<Float8E4M3FNUZType>();
  case TENON_TYPE_F8E5M2:
    return builder.getType<Float8E5M2Type>();
  case TENON_TYPE_F8E5M2FNUZ:
    return builder.getType<Float8E5M2FNUZType>();
  case TENON_TYPE_F8E8M0:
    return builder.getType<Float8E8M0FNUType>();
  case TENON_TYPE_F4E2M1:
    return builder.getType<Float4E2M1FNType>();
  case TENON_TYPE_I4:
    return builder.getIntegerType(4);
  case TENON_TYPE_U4:
    return builder.getIntegerType(4, /*isSigned=*/false);
  case TENON_TYPE_I2:
    return builder.getIntegerType(2);
  case TENON_TYPE_U2:
    return builder.getIntegerType(2, /*isSigned=*/false);
  default:
    return {};
  }
}

} // namespace tenon
