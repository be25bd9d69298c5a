// The plan stage, and the step from its IR to what the runtime replays.
#pragma once

#include "core/target/Backend.h"
#include "hal/Program.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/AsmState.h>

namespace tenon {

/// Gives each input, launch result and transfer an offset in its device's arena. Steps run in
/// program order, and a tensor's bytes are reused after its last reader.
void planMemory(mlir::func::FuncOp main, const Backends &backends);

/// Translates a planned model whose kernels have their binaries. The program names only the devices
/// that it uses. It points into the model, its context, and the blobs added to `constants`.
hal::Program buildProgram(mlir::func::FuncOp main, const Backends &backends,
                          std::vector<mlir::AsmResourceBlob> &constants);

/// The model's name for an input or output, or else one made from its position.
std::string inputName(mlir::func::FuncOp main, unsigned index);
std::string outputName(mlir::func::FuncOp main, unsigned index);

/// The type of a statically shaped tensor.
hal::TensorType tensorTypeOf(mlir::Type tensor);

} // namespace tenon
