#include "core/plan/Interface.h"
#include "core/plan/Plan.h"
#include "core/plan/Storage.h"
#include "core/tn/Constants.h"
#include "core/tn/Locations.h"

#include <llvm/ADT/TypeSwitch.h>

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

class ProgramBuilder {
public:
  ProgramBuilder(func::FuncOp main, const Backends &backends, std::vector<AsmResourceBlob> &blobs)
      : main_(main), model_(main->getParentOfType<ModuleOp>()), backends_(backends), blobs_(blobs),
        devices_(main) {}

  Program build() {
    addSteps(main_.front());
    addInputs();
    addOutputs();
    if (auto refusals = model_->getAttrOfType<ArrayAttr>(exec::kRefusalsAttr))
      for (const exec::RefusalAttr entry : refusals.getAsRange<exec::RefusalAttr>())
        program_.refusals.push_back(
            {{entry.getNode().str(), entry.getOp().str(), entry.getSource().str()},
             entry.getTarget().str(),
             entry.getReason().str(),
             entry.getFallback()});
    program_.predicted = exec::costOf(model_);
    return std::move(program_);
  }

private:
  void addSteps(Block &block) {
    for (Operation &op : block)
      TypeSwitch<Operation *>(&op)
          .Case<exec::LaunchOp, exec::TransferOp, tn::CheckOp, tn::IfOp, tn::LoopOp>(
              [&](auto step) { add(step); });
  }

  void add(exec::LaunchOp launch) {
    const ModuleOp kernel = devices_.kernelOf(launch);
    Program::Launch step;
    step.executable = executableIndex(kernel);
    for (OpOperand &input : launch->getOpOperands())
      step.inputs.push_back(rangeRead(input));
    for (const OpResult output : launch.getOutputs())
      step.outputs.push_back(rangeWritten(output));
    step.nodes = nodesUnder(launch);
    step.predicted = exec::costOf(kernel);
    if (auto macs = kernel->getAttrOfType<IntegerAttr>(exec::kMacsAttr))
      step.macs = macs.getInt();
    if (auto cycles = kernel->getAttrOfType<IntegerAttr>(exec::kPredictedAttr))
      step.predictedCycles = cycles.getInt();
    append(std::move(step));
  }

  void add(exec::TransferOp transfer) {
    append(Program::Transfer{rangeRead(transfer.getSourceMutable()),
                             rangeWritten(transfer->getOpResult(0))});
  }

  void add(tn::CheckOp check) {
    const std::string node = tn::describeNode(check.getLoc());
    append(Program::Check{rangeRead(check.getConditionMutable()),
                          (node.empty() ? "" : node + ": ") + check.getMessage().str()});
  }

  void add(tn::IfOp branch) {
    const uint32_t test = append(Program::Branch{rangeRead(branch.getConditionMutable())});
    addSteps(branch.getThenRegion().front());
    const uint32_t skip = append(Program::Jump{});
    leadHere<Program::Branch>(test);
    addSteps(branch.getElseRegion().front());
    leadHere<Program::Jump>(skip);
  }

  void add(tn::LoopOp loop) {
    const uint32_t test = append(Program::Branch{rangeWritten(loop->getOpResult(0))});
    addSteps(*loop.getBody());
    append(Program::Jump{test});
    leadHere<Program::Branch>(test);
  }

  uint32_t append(Program::Step step) {
    program_.steps.push_back(std::move(step));
    return program_.steps.size() - 1;
  }

  /// Makes an earlier step go to the one that is added next.
  template <typename Kind>
  void leadHere(uint32_t step) {
    std::get<Kind>(program_.steps[step]).target = program_.steps.size();
  }

  void addInputs() {
    program_.inputs = inputsOf(main_);
    program_.symbols = symbolsOf(main_);
    unsigned next = 0;
    for (Program::Input &input : program_.inputs)
      input.ranges = rangesOfArgument(next++);
    for (Program::Symbol &symbol : program_.symbols)
      symbol.ranges = rangesOfArgument(next++);
  }

  void addOutputs() {
    program_.outputs = outputsOf(main_);
    Operation *results = main_.front().getTerminator();
    unsigned next = 0;
    for (Program::Output &output : program_.outputs)
      output.range = rangeRead(results->getOpOperand(next++));
    for (Program::Output &output : program_.outputs)
      for (Program::Extent &extent : output.extents)
        extent.range = rangeRead(results->getOpOperand(next++));
  }

  std::vector<Program::Range> rangesOfArgument(unsigned index) {
    std::vector<Program::Range> ranges;
    for (auto [device, offset] :
         llvm::enumerate(integersOf(main_.getArgAttr(index, exec::kOffsetsAttr))))
      if (offset >= 0)
        ranges.push_back(rangeOf(main_.getArgument(index), device));
    return ranges;
  }

  Program::Range rangeRead(OpOperand &operand) {
    return rangeOf(exec::storageOf(operand.get()), devices_.readOn(operand));
  }

  Program::Range rangeWritten(OpResult result) {
    return rangeOf(result, devices_.writtenOn(result));
  }

  Program::Range rangeOf(Value storage, unsigned device) {
    Program::Range range;
    range.device = deviceIndex(device);
    range.size = tn::tensorBytes(cast<ShapedType>(storage.getType()));
    if (auto constant = storage.getDefiningOp<tn::ConstantOp>())
      range.constant = constantIndex(constant.getValue(), device);
    else if (const OpResult result = exec::resultOf(storage))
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

std::vector<Program::Node> nodesUnder(Operation *root) {
  std::vector<Program::Node> nodes;
  DenseSet<Location> seen;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (const tn::SourceNode &node : tn::sourceNodes(op->getLoc()))
      if (seen.insert(tn::nodeLocation(op->getContext(), node)).second)
        nodes.push_back({node.name.str(), node.opType.str(), tn::formatLine(node)});
  });
  return nodes;
}

Program buildProgram(func::FuncOp main, const Backends &backends,
                     std::vector<AsmResourceBlob> &constants) {
  return ProgramBuilder(main, backends, constants).build();
}

} // namespace tenon
