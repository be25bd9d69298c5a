// The steps from a kernel in upstream dialects to a compute shader.
#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
#include <tenon/sdk/Machine.h>

namespace tenon::vulkan {

/// Rewrites what GLSL's instructions lack, leave undefined or compute poorly.
mlir::LogicalResult prepareArithmetic(mlir::func::FuncOp kernel);

/// Declares the kernel's buffers and its scratchpad in `shader`, and rewrites their loads and
/// stores to SPIR-V's. The buffer arguments are left without uses.
void lowerMemory(mlir::func::FuncOp kernel, mlir::spirv::ModuleOp shader);

/// Moves the kernel's body into a new `spirv.module` beside it, and converts it.
mlir::LogicalResult buildShader(mlir::func::FuncOp kernel, const sdk::Machine &machine);

} // namespace tenon::vulkan
