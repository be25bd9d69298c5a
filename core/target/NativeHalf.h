// The second library of a native plugin, opened and checked.
#pragma once

#include <llvm/Support/Error.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/PassManager.h>
#include <tenon/abi/native.h>

#include <filesystem>
#include <memory>
#include <string>

namespace tenon {

/// Thread-safe. The library stays mapped until the process ends, as contexts point into it.
class NativeHalf {
public:
  /// Makes the handshake, and loads the dialects that the library and its passes need.
  static llvm::Expected<std::unique_ptr<NativeHalf>> open(mlir::MLIRContext *context,
                                                          const std::filesystem::path &library,
                                                          const TenonMachine *machine);

  NativeHalf(const TenonNativeTable &table, TenonNativeCompiler *compiler)
      : table_(table), compiler_(compiler, table.destroy) {}

  llvm::Error addPasses(mlir::OpPassManager &pipeline) const;
  llvm::Error emit(mlir::ModuleOp kernel, const TenonSink *binary) const;

private:
  llvm::Error loadDialects(mlir::MLIRContext *context) const;

  TenonNativeTable table_;
  std::unique_ptr<TenonNativeCompiler, void (*)(TenonNativeCompiler *)> compiler_;
};

} // namespace tenon
