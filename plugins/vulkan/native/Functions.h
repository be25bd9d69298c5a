// Functions on vectors of f32 that are right for all arguments. GLSL's own are not.
#pragma once

#include <mlir/IR/Builders.h>

namespace tenon::vulkan {

mlir::Value emitRemainder(mlir::ImplicitLocOpBuilder &builder, mlir::Value dividend,
                          mlir::Value divisor);

/// It leaves a `math.powf` whose result counts only where GLSL defines it.
mlir::Value emitPower(mlir::ImplicitLocOpBuilder &builder, mlir::Value base, mlir::Value exponent);

mlir::Value emitSine(mlir::ImplicitLocOpBuilder &builder, mlir::Value angle);
mlir::Value emitCosine(mlir::ImplicitLocOpBuilder &builder, mlir::Value angle);

} // namespace tenon::vulkan
