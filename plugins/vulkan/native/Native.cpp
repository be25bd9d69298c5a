// Takes a thread's program to SPIR-V, which SPIRV-Tools optimizes and validates.
#include "../Executable.h"
#include "Shader.h"

#include <mlir/Dialect/SPIRV/IR/SPIRVDialect.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Target/SPIRV/Serialization.h>
#include <spirv-tools/optimizer.hpp>
#include <tenon/sdk/Native.h>

using namespace mlir;

namespace tenon::vulkan {
namespace {

func::FuncOp functionOf(ModuleOp kernel) {
  return *kernel.getOps<func::FuncOp>().begin();
}

class BuildShader : public PassWrapper<BuildShader, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BuildShader)

  explicit BuildShader(const sdk::Machine &machine) : machine_(machine) {}

  void runOnOperation() override {
    if (failed(buildShader(functionOf(getOperation()), machine_)))
      signalPassFailure();
  }

private:
  const sdk::Machine &machine_;
};

/// The optimizer validates what it is given, and the result is validated again.
std::vector<uint32_t> optimize(ArrayRef<uint32_t> words) {
  std::string problem;
  const auto keepFirst = [&](spv_message_level_t level, const char *, const spv_position_t &,
                             const char *message) {
    if (level <= SPV_MSG_ERROR && problem.empty())
      problem = message;
  };
  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_2);
  optimizer.SetMessageConsumer(keepFirst);
  optimizer.RegisterPerformancePasses();
  spvtools::SpirvTools validator(SPV_ENV_VULKAN_1_2);
  validator.SetMessageConsumer(keepFirst);

  std::vector<uint32_t> optimized;
  if (!optimizer.Run(words.data(), words.size(), &optimized) || !validator.Validate(optimized))
    throw sdk::Error(TENON_ERROR_INTERNAL, "a kernel's SPIR-V is invalid: " + problem);
  return optimized;
}

class NativeCompiler : public sdk::NativeCompiler {
public:
  explicit NativeCompiler(sdk::Machine machine) : machine_(std::move(machine)) {}

  void registerDialects(DialectRegistry &registry) const override {
    registry.insert<spirv::SPIRVDialect>();
  }

  void addPasses(OpPassManager &pipeline) const override {
    pipeline.addPass(std::make_unique<BuildShader>(machine_));
  }

  std::string emit(ModuleOp kernel) const override {
    SmallVector<uint32_t> words;
    if (failed(spirv::serialize(*kernel.getOps<spirv::ModuleOp>().begin(), words)))
      throw sdk::Error(TENON_ERROR_INTERNAL, "a kernel cannot be written as SPIR-V");
    const std::vector<uint32_t> code = optimize(words);

    func::FuncOp function = functionOf(kernel);
    const ExecutableHeader header{
        .workgroups = static_cast<uint32_t>(
            function->getAttrOfType<IntegerAttr>("tenon.workgroups").getInt()),
        .buffers = function.getNumArguments() - 2};
    std::string bytes(reinterpret_cast<const char *>(&header), sizeof(header));
    return bytes.append(reinterpret_cast<const char *>(code.data()),
                        code.size() * sizeof(uint32_t));
  }

private:
  sdk::Machine machine_;
};

} // namespace
} // namespace tenon::vulkan

TENON_NATIVE_COMPILER(tenon::vulkan::NativeCompiler)
