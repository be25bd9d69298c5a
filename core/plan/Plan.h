// The plan stage, and the step from its IR to what the runtime replays.
#pragma once

#include "core/target/Backend.h"
#include "hal/Program.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/AsmState.h>

#include <list>

namespace tenon {

/// Marks the launches whose kernels update an input in place: those of scatters. It reads the
/// kernels, and so comes before they are lowered.
void markUpdates(mlir::func::FuncOp main);

/// Some tensors must share memory: an update with its input, a loop's results with what it starts
/// from and carries, and the results of branches and loops with what their regions yield. This
/// copies each tensor for which that would lose a value or cross devices, and no other.
void insertCopies(mlir::func::FuncOp main);

/// Gives each input and each step's results an offset in their device's arena, after
/// `insertCopies`. Steps run in program order, and bytes are reused after their last reader. Those
/// of the inputs and the outputs never serve anything else, so that a caller's buffer can replace
/// them.
void planMemory(mlir::func::FuncOp main, const Backends &backends);

/// The model's nodes that `root` and the ops in it were made from, in order.
std::vector<hal::Program::Node> nodesUnder(mlir::Operation *root);

/// Translates a planned model whose kernels have their binaries. The program names only the devices
/// that it uses. It points into the model, its context, and the blobs added to `constants`.
hal::Program buildProgram(mlir::func::FuncOp main, const Backends &backends,
                          std::vector<mlir::AsmResourceBlob> &constants);

/// Has each plugin that links join its device's consecutive launches into one. The program then
/// points into the strings added to `binaries` too.
mlir::LogicalResult linkLaunches(hal::Program &program, const Backends &backends,
                                 std::list<std::string> &binaries);

} // namespace tenon
