// Functions on vectors of f32 that are right for all arguments. GLSL's own are not.
#pragma once

#include <mlir/IR/Builders.h>

namespace tenon::vulkan {

mlir::Value emitRemainder(mlir::ImplicitLocOpBuilder &builder, mlir::Value dividend,
                          mlir::Value divisor);

/// It leaves a `math.log`, which must be accurate near 1.
mlir::Value emitPower(mlir::ImplicitLocOpBuilder &builder, mlir::Value base, mlir::Value exponent);

/// It leaves a `math.sqrt`, whose result counts only where GLSL defines it.
mlir::Value emitRoot(mlir::ImplicitLocOpBuilder &builder, mlir::Value square);

mlir::Value emitSine(mlir::ImplicitLocOpBuilder &builder, mlir::Value angle);
mlir::Value emitCosine(mlir::ImplicitLocOpBuilder &builder, mlir::Value angle);

} // namespace tenon::vulkan
