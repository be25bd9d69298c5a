// What the arguments and results of @main mean to a caller.
//
// The arguments are the model's inputs, and then the values of symbols 0, 1 and so on. The results
// are the model's outputs, and then the size of each of their bounded dimensions.
#pragma once

#include "hal/Program.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {

/// Fails, with an error, unless `main` keeps that convention. The other functions rely on it.
mlir::LogicalResult verifyInterface(mlir::func::FuncOp main);

/// These leave out the ranges, which are for the plan to say.
std::vector<hal::Program::Input> inputsOf(mlir::func::FuncOp main);
std::vector<hal::Program::Symbol> symbolsOf(mlir::func::FuncOp main);
std::vector<hal::Program::Output> outputsOf(mlir::func::FuncOp main);

} // namespace tenon
