// Takes a kernel from loops over vectors to a shared object.
#include "../Compiler.h"
#include "CodeGenerator.h"
#include "DotProducts.h"
#include "Link.h"
#include "PrepareKernel.h"

#include <llvm/IR/Module.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/MathToLibm/MathToLibm.h>
#include <mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <tenon/sdk/Native.h>

#include <mutex>
#include <shared_mutex>

using namespace mlir;

namespace tenon::cpu {
namespace {

/// lld serves one caller at a time, and resets the global options that LLVM's passes read.
std::shared_mutex llvmGlobals;

class NativeCompiler : public sdk::NativeCompiler {
public:
  explicit NativeCompiler(const sdk::Machine &machine) : generator_(machine) {
    if (const sdk::Intrinsic *dot = findDotProduct(*machine.findEngine(TENON_ENGINE_VECTOR)))
      dot_ = *dot;
  }

  void registerDialects(DialectRegistry &registry) const override {
    registerBuiltinDialectTranslation(registry);
    registerLLVMDialectTranslation(registry);
  }

  void addPasses(OpPassManager &pipeline) const override {
    if (dot_)
      pipeline.addPass(createLowerDotProductsPass(*dot_));
    pipeline.addPass(createPrepareKernelPass());
    // In this order, libm gets only the functions that LLVM has no intrinsic for.
    pipeline.addPass(createConvertMathToLLVMPass());
    pipeline.addPass(createConvertMathToLibmPass());
    pipeline.addPass(createConvertVectorToLLVMPass());
    pipeline.addPass(createSCFToControlFlowPass());
    pipeline.addPass(createArithToLLVMConversionPass());
    pipeline.addPass(createFinalizeMemRefToLLVMConversionPass());
    pipeline.addPass(createConvertFuncToLLVMPass({.useBarePtrCallConv = true}));
    pipeline.addPass(createConvertControlFlowToLLVMPass());
    pipeline.addPass(createUBToLLVMConversionPass());
    pipeline.addPass(createReconcileUnrealizedCastsPass());
  }

  std::string emit(ModuleOp kernel) const override {
    const std::string object = compile(kernel);
    const std::unique_lock lock(llvmGlobals);
    return linkSharedObject(object);
  }

private:
  std::string compile(ModuleOp kernel) const {
    const std::shared_lock lock(llvmGlobals);
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(kernel, context, "kernel");
    if (!module)
      throw sdk::Error(TENON_ERROR_UNSUPPORTED, "the kernel has an op with no LLVM equivalent");
    return generator_.generate(*module);
  }

  CodeGenerator generator_;
  std::optional<sdk::Intrinsic> dot_;
};

} // namespace
} // namespace tenon::cpu

TENON_NATIVE_COMPILER(tenon::cpu::NativeCompiler)
