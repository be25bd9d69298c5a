#include "core/exec/Ops.h"
#include "core/plan/Plan.h"
#include "core/plan/StepDevices.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"
#include "core/tn/Locations.h"

using namespace mlir;

namespace tenon {
namespace {

using hal::Program;

std::span<const std::byte> asBytes(ArrayRef<char> data) {
  return std::as_bytes(std::span(data.data(), data.size()));
}

ArrayRef<int64_t> integersOf(Attribute array) {
  return cast<DenseI64ArrayAttr>(array).asArrayRef();
}

/// The type of an argument or a result as the model has it. `stored` is its `tn.stored`, or null.
hal::TensorType declaredType(Type tensor, Attribute stored) {
  return tensorTypeOf(stored ? tn::withElementType(tensor, cast<TypeAttr>(stored).getValue())
                             : tensor);
}

class ProgramBuilder {
public:
  ProgramBuilder(func::FuncOp main, const Backends &backends, std::vector<AsmResourceBlob> &blobs)
      : main_(main), model_(main->getParentOfType<ModuleOp>()), backends_(backends), blobs_(blobs),
        devices_(main) {}

  Program build() {
    for (Operation &op : main_.front()) {
      if (auto launch = dyn_cast<exec::LaunchOp>(op))
        addLaunch(launch);
      else if (isa<exec::TransferOp>(op))
        program_.steps.emplace_back(
            Program::Transfer{rangeRead(op.getOpOperand(0)), rangeWritten(op.getResult(0))});
    }
    for (const BlockArgument input : main_.getArguments())
      addInput(input);
    for (OpOperand &output : main_.front().getTerminator()->getOpOperands())
      program_.outputs.push_back(
          {outputName(main_, output.getOperandNumber()),
           declaredType(output.get().getType(),
                        main_.getResultAttr(output.getOperandNumber(), tn::kStoredAttribute)),
           rangeRead(output)});
    if (auto fallbacks = model_->getAttrOfType<ArrayAttr>(exec::kFallbacksAttr))
      for (const exec::FallbackAttr entry : fallbacks.getAsRange<exec::FallbackAttr>())
        program_.fallbacks.push_back(
            {{entry.getNode().str(), entry.getOp().str(), entry.getSource().str()},
             entry.getReason().str()});
    return std::move(program_);
  }

private:
  void addLaunch(exec::LaunchOp launch) {
    const ModuleOp kernel = devices_.kernelOf(launch);
    Program::Launch step;
    step.executable = executableIndex(kernel);
    for (OpOperand &input : launch->getOpOperands())
      step.inputs.push_back(rangeRead(input));
    for (const OpResult output : launch.getOutputs())
      step.outputs.push_back(rangeWritten(output));
    for (const tn::SourceNode &node : tn::sourceNodes(launch.getLoc()))
      step.nodes.push_back({node.name.str(), node.opType.str(), tn::formatLine(node)});
    if (auto cycles = kernel->getAttrOfType<IntegerAttr>(exec::kPredictedAttr))
      step.predictedCycles = cycles.getInt();
    program_.steps.emplace_back(std::move(step));
  }

  void addInput(BlockArgument argument) {
    const unsigned index = argument.getArgNumber();
    Program::Input &input = program_.inputs.emplace_back();
    input.name = inputName(main_, index);
    input.type = declaredType(argument.getType(), main_.getArgAttr(index, tn::kStoredAttribute));
    for (auto [device, offset] :
         llvm::enumerate(integersOf(main_.getArgAttr(index, exec::kOffsetsAttr))))
      if (offset >= 0)
        input.ranges.push_back(rangeOf(argument, device));
    if (auto value = main_.getArgAttrOfType<ElementsAttr>(index, tn::kSpecializedAttribute)) {
      const AsmResourceBlob blob = tn::constantBytes(value);
      const std::span<const std::byte> bytes = asBytes(blob.getData());
      input.requiredValue.emplace(bytes.begin(), bytes.end());
    }
  }

  Program::Range rangeRead(OpOperand &operand) {
    return rangeOf(exec::storageOf(operand.get()), devices_.readOn(operand));
  }

  Program::Range rangeWritten(OpResult result) {
    return rangeOf(result, devices_.writtenOn(result.getOwner()));
  }

  Program::Range rangeOf(Value storage, unsigned device) {
    Program::Range range;
    range.device = deviceIndex(device);
    range.size = tn::tensorBytes(cast<ShapedType>(storage.getType()));
    if (auto constant = storage.getDefiningOp<tn::ConstantOp>())
      range.constant = constantIndex(constant.getValue(), device);
    else if (auto result = dyn_cast<OpResult>(storage))
      range.offset =
          integersOf(result.getOwner()->getAttr(exec::kOffsetsAttr))[result.getResultNumber()];
    else
      range.offset = integersOf(main_.getArgAttr(cast<BlockArgument>(storage).getArgNumber(),
                                                 exec::kOffsetsAttr))[device];
    return range;
  }

  uint32_t deviceIndex(unsigned device) {
    const auto [entry, isNew] = deviceIndices_.try_emplace(device, program_.devices.size());
    if (isNew) {
      const hal::Target &target = backends_[device].target();
      Program::Device &added = program_.devices.emplace_back();
      added.plugin = target.plugin->name();
      added.pluginVersion = target.plugin->version();
      added.machine = target.machine;
      added.arenaSize = integersOf(model_->getAttr(exec::kArenaSizesAttr))[device];
      added.rooflineCycles = integersOf(model_->getAttr(exec::kRooflineAttr))[device];
    }
    return entry->second;
  }

  uint32_t executableIndex(ModuleOp kernel) {
    const auto [entry, isNew] = executableIndices_.try_emplace(kernel, program_.executables.size());
    if (isNew) {
      const StringRef binary = *exec::binaryOf(kernel);
      program_.executables.push_back(
          {deviceIndex(exec::deviceOf(kernel)), asBytes({binary.data(), binary.size()})});
    }
    return entry->second;
  }

  uint32_t constantIndex(ElementsAttr value, unsigned device) {
    const auto [entry, isNew] =
        constantIndices_.try_emplace({value, device}, program_.constants.size());
    if (isNew)
      program_.constants.push_back(
          {deviceIndex(device), asBytes(blobs_.emplace_back(tn::constantBytes(value)).getData())});
    return entry->second;
  }

  func::FuncOp main_;
  ModuleOp model_;
  const Backends &backends_;
  std::vector<AsmResourceBlob> &blobs_;
  StepDevices devices_;
  Program program_;
  DenseMap<unsigned, uint32_t> deviceIndices_;
  DenseMap<Operation *, uint32_t> executableIndices_;
  DenseMap<std::pair<Attribute, unsigned>, uint32_t> constantIndices_;
};

} // namespace

Program buildProgram(func::FuncOp main, const Backends &backends,
                     std::vector<AsmResourceBlob> &constants) {
  return ProgramBuilder(main, backends, constants).build();
}

std::string inputName(func::FuncOp main, unsigned index) {
  auto name = main.getArgAttrOfType<StringAttr>(index, tn::kNameAttribute);
  return name ? name.str() : "input_" + std::to_string(index);
}

std::string outputName(func::FuncOp main, unsigned index) {
  auto name = main.getResultAttrOfType<StringAttr>(index, tn::kNameAttribute);
  return name ? name.str() : "output_" + std::to_string(index);
}

hal::TensorType tensorTypeOf(Type tensor) {
  auto type = cast<ShapedType>(tensor);
  return {toElementType(type.getElementType()), type.getShape().vec()};
}

} // namespace tenon
