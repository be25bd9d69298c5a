// The second library of a native plugin. This is the only header of the SDK that includes MLIR.
#pragma once

#include <tenon/abi/native.h>
#include <tenon/sdk/Error.h>
#include <tenon/sdk/Machine.h>

#include <llvm/Config/llvm-config.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/DialectRegistry.h>
#include <mlir/Pass/PassManager.h>

#include <string>

namespace tenon::sdk {

/// A derived class is constructed from a Machine, and several threads call it at once. These
/// methods may throw. Passes must not, since MLIR calls them: they report through diagnostics.
class NativeCompiler {
public:
  virtual ~NativeCompiler() = default;

  /// Adds the dialects, extensions and interfaces that the passes and `emit` need.
  virtual void registerDialects(mlir::DialectRegistry &registry) const = 0;
  /// Adds the passes that take a kernel's module from upstream dialects to what `emit` accepts.
  virtual void addPasses(mlir::OpPassManager &pipeline) const = 0;
  /// The bytes of the executable.
  virtual std::string emit(mlir::ModuleOp kernel) const = 0;
};

namespace detail {

inline NativeCompiler *toNative(TenonNativeCompiler *handle) {
  return reinterpret_cast<NativeCompiler *>(handle);
}

template <typename Derived>
TenonStatus createNative(const TenonMachine *machine, TenonNativeCompiler **handle,
                         const TenonSink *error) {
  return guard(error, [&] {
    NativeCompiler *compiler = new Derived(readMachine(machine));
    *handle = reinterpret_cast<TenonNativeCompiler *>(compiler);
  });
}

inline void destroyNative(TenonNativeCompiler *handle) {
  delete toNative(handle);
}

inline TenonStatus registerDialects(TenonNativeCompiler *handle, void *registry,
                                    const TenonSink *error) {
  return guard(error, [&] {
    toNative(handle)->registerDialects(*static_cast<mlir::DialectRegistry *>(registry));
  });
}

inline TenonStatus addPasses(TenonNativeCompiler *handle, void *pipeline, const TenonSink *error) {
  return guard(error,
               [&] { toNative(handle)->addPasses(*static_cast<mlir::OpPassManager *>(pipeline)); });
}

inline TenonStatus emitNative(TenonNativeCompiler *handle, void *kernel, const TenonSink *binary,
                              const TenonSink *error) {
  return guard(error, [&] {
    write(binary, toNative(handle)->emit(mlir::ModuleOp(static_cast<mlir::Operation *>(kernel))));
  });
}

} // namespace detail

template <typename Derived>
const TenonNativeTable *nativeTable() {
  static const TenonNativeTable table{
      sizeof(table),
      LLVM_VERSION_MAJOR,
      mlir::TypeID::get<mlir::OpTrait::IsTerminator>().getAsOpaquePointer(),
      detail::createNative<Derived>,
      detail::destroyNative,
      detail::registerDialects,
      detail::addPasses,
      detail::emitNative};
  return &table;
}

} // namespace tenon::sdk

/// Exports a NativeCompiler. Once in a library, at global scope.
#define TENON_NATIVE_COMPILER(Derived)                                                             \
  extern "C" __attribute__((visibility("default"))) const TenonNativeTable *tenon_native_entry() { \
    return ::tenon::sdk::nativeTable<Derived>();                                                   \
  }
