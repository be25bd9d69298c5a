#include "../Executable.h"
#include "Shader.h"

#include <mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h>
#include <mlir/Conversion/GPUToSPIRV/GPUToSPIRV.h>
#include <mlir/Conversion/MathToSPIRV/MathToSPIRV.h>
#include <mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h>
#include <mlir/Conversion/VectorToSPIRV/VectorToSPIRV.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SPIRV/IR/TargetAndABI.h>
#include <mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h>

using namespace mlir;

namespace tenon::vulkan {
namespace {

/// The driver enables the features for these.
spirv::VerCapExtAttr requirementsOf(const sdk::Machine &machine, MLIRContext *context) {
  using enum spirv::Capability;
  SmallVector<spirv::Capability> capabilities = {Shader, SignedZeroInfNanPreserve};
  if (machine.hasType(TENON_TYPE_I8))
    capabilities.append({Int8, StorageBuffer8BitAccess});
  if (machine.hasType(TENON_TYPE_I16))
    capabilities.push_back(Int16);
  if (machine.hasType(TENON_TYPE_F16))
    capabilities.append({Float16, RoundingModeRTE});
  if (machine.hasType(TENON_TYPE_I16) || machine.hasType(TENON_TYPE_F16))
    capabilities.push_back(StorageBuffer16BitAccess);
  if (machine.hasType(TENON_TYPE_I64))
    capabilities.push_back(Int64);
  return spirv::VerCapExtAttr::get(spirv::Version::V_1_5, capabilities, {}, context);
}

/// The kernel's last two arguments become built-in variables.
spirv::FuncOp moveToEntryPoint(func::FuncOp kernel, spirv::ModuleOp shader) {
  auto builder = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), shader.getBody());
  auto entry = spirv::FuncOp::create(builder, kEntryPoint, builder.getFunctionType({}, {}));
  Block *body = entry.addEntryBlock();
  builder.setInsertionPointToEnd(body);
  for (auto [argument, builtin] : llvm::zip_equal(
           kernel.getArguments().take_back(2),
           std::array{spirv::BuiltIn::WorkgroupId, spirv::BuiltIn::LocalInvocationId})) {
    const Value ids = spirv::getBuiltinVariableValue(entry, builtin, builder.getI32Type(), builder);
    const Value first = spirv::CompositeExtractOp::create(builder, ids, ArrayRef<int32_t>{0});
    argument.replaceAllUsesWith(arith::IndexCastOp::create(builder, builder.getIndexType(), first));
  }
  kernel.front().getTerminator()->erase();
  body->getOperations().splice(body->end(), kernel.front().getOperations());
  spirv::ReturnOp::create(builder);
  builder.setInsertionPointToEnd(&kernel.front());
  func::ReturnOp::create(builder);
  return entry;
}

LogicalResult convert(spirv::FuncOp entry, spirv::VerCapExtAttr requirements) {
  MLIRContext *context = entry.getContext();
  const auto environment =
      spirv::TargetEnvAttr::get(requirements, spirv::getDefaultResourceLimits(context));
  const SPIRVTypeConverter types(environment);
  ScfToSPIRVContext loops;
  RewritePatternSet patterns(context);
  arith::populateArithToSPIRVPatterns(types, patterns);
  populateGPUToSPIRVPatterns(types, patterns);
  populateMathToSPIRVPatterns(types, patterns);
  populateSCFToSPIRVPatterns(types, loops, patterns);
  populateVectorToSPIRVPatterns(types, patterns);
  return applyFullConversion(entry, *SPIRVConversionTarget::get(environment), std::move(patterns));
}

/// Without these a device may assume that no value is infinite, and reorder any arithmetic.
void requireExactFloats(ImplicitLocOpBuilder &builder, spirv::FuncOp entry, bool hasHalves) {
  auto require = [&](spirv::ExecutionMode mode, int32_t bits) {
    spirv::ExecutionModeOp::create(builder, entry, mode, ArrayRef(bits));
  };
  require(spirv::ExecutionMode::SignedZeroInfNanPreserve, 32);
  if (hasHalves) {
    require(spirv::ExecutionMode::SignedZeroInfNanPreserve, 16);
    require(spirv::ExecutionMode::RoundingModeRTE, 16);
  }
  entry.walk([&](Operation *op) {
    if (isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp, spirv::FDivOp>(op))
      op->setAttr("no_contraction", builder.getUnitAttr());
  });
}

} // namespace

LogicalResult buildShader(func::FuncOp kernel, const sdk::Machine &machine) {
  if (failed(prepareArithmetic(kernel)))
    return failure();
  const spirv::VerCapExtAttr requirements = requirementsOf(machine, kernel.getContext());
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  auto shader = spirv::ModuleOp::create(builder, spirv::AddressingModel::Logical,
                                        spirv::MemoryModel::GLSL450, requirements);
  lowerMemory(kernel, shader);
  const spirv::FuncOp entry = moveToEntryPoint(kernel, shader);
  if (failed(convert(entry, requirements)))
    return failure();

  SmallVector<Attribute> variables;
  for (auto variable : shader.getOps<spirv::GlobalVariableOp>())
    variables.push_back(SymbolRefAttr::get(variable));
  builder.setInsertionPointToEnd(shader.getBody());
  spirv::EntryPointOp::create(builder, spirv::ExecutionModel::GLCompute, entry, variables);
  const auto threads = static_cast<int32_t>(machine.workgroups->threads);
  spirv::ExecutionModeOp::create(builder, entry, spirv::ExecutionMode::LocalSize,
                                 ArrayRef<int32_t>{threads, 1, 1});
  requireExactFloats(builder, entry, machine.hasType(TENON_TYPE_F16));
  return success();
}

} // namespace tenon::vulkan
