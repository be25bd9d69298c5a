// The example plugin as a very fast accelerator, with the fault that the variable FAULT names.

#include <tenon/sdk/Plugin.h>

#include "Compiler.h"
#include "Device.h"
#include "Machine.h"

#include <cmath>
#include <csignal>
#include <unistd.h>

using namespace chip;

namespace {

std::string fault() {
  const char *name = std::getenv("FAULT");
  return name ? name : "";
}

/// Carries out "crash-PLACE", "hang-PLACE", "exit-PLACE" or "throw-PLACE".
void misbehave(const std::string &place) {
  // As a real fault does, it recurs if a handler returns.
  while (fault() == "crash-" + place)
    std::raise(SIGSEGV);
  while (fault() == "hang-" + place)
    pause();
  if (fault() == "exit-" + place)
    _exit(0);
  if (fault() == "throw-" + place)
    throw std::runtime_error("planted");
}

std::vector<sdk::Machine> listFaultyMachines() {
  misbehave("start");
  std::vector<sdk::Machine> machines = listMachines();
  machines[0].kind = TENON_DEVICE_ACCELERATOR;
  // This keeps the kernels of one fault out of another's cache.
  machines[0].properties["fault"] = fault();
  return machines;
}

class FaultyCompiler : public Compiler {
public:
  using Compiler::Compiler;

  sdk::Cost groupCost(const TenonGroupWork &work) const override {
    misbehave("cost");
    if (fault() == "nan-cost" || fault() == "negative-cost")
      return {fault() == "nan-cost" ? NAN : -1};
    const double time = Compiler::groupCost(work).nanoseconds / 1e6;
    return {fault() == "inverted-cost" ? 1 / (1 + time) : time};
  }
  sdk::Cost launchCost() const override { return {}; }
  sdk::Cost transferCost(const TenonTransferWork &) const override { return {}; }

  sdk::Bytes emit(sdk::Op kernel) const override {
    misbehave("emit");
    Instruction instruction = matmul::encode(kernel.region().ops().front());
    const auto fields = instruction.fields<matmul::Fields>();
    if (fault() == "lost-row" && fields.rows > 4 && fields.rows % 4 != 0)
      --instruction.words[0];
    if (fault() == "untransposed")
      instruction.words[3] = 0;
    return sdk::toBytes(std::vector{instruction});
  }
};

class FaultyProgram : public Program {
public:
  using Program::Program;

  void run(const sdk::HostLaunch &launch) override {
    misbehave("run");
    if (fault() == "lose-device")
      throw sdk::Error(TENON_ERROR_DEVICE_LOST, "it overheated");
    std::memset(launch.buffers.back(), 0, launch.sizes.back());
    Program::run(launch);
  }
};

class FaultyDevice : public Device {
public:
  FaultyDevice(const sdk::Machine &machine, const sdk::DeviceOptions &options)
      : Device(machine, options) {
    misbehave("open");
  }

  std::unique_ptr<sdk::HostKernel> loadKernel(const std::byte *binary, size_t size) override {
    misbehave("load");
    Device::loadKernel(binary, size);
    return std::make_unique<FaultyProgram>(sdk::fromBytes<Instruction>({binary, size}));
  }
};

const TenonCompilerTable *compilerTable() {
  static TenonCompilerTable table = *sdk::compilerTable<FaultyCompiler>();
  if (fault() == "bad-irdl")
    table.dialect = "irdl.dialect @example {";
  if (fault() == "no-rules")
    table.rules = nullptr;
  if (fault() == "bad-pdl")
    table.rules = "pdl.pattern";
  return &table;
}

const TenonDriverTable &soundDriver() {
  return *sdk::driverTable<FaultyDevice>();
}

TenonStatus submitWithoutWaits(TenonDevice *device, const TenonSubmission *submission,
                               const TenonSink *error) {
  TenonSubmission hasty = *submission;
  hasty.wait_count = 0;
  return soundDriver().submit(device, &hasty, error);
}

TenonStatus recordAlignedCopies(TenonDevice *device, const TenonCommand *first, size_t count,
                                TenonCommandList **list, const TenonSink *error) {
  std::vector<TenonCommand> commands(first, first + count);
  std::list<std::vector<TenonBufferRange>> ranges;
  for (TenonCommand &command : commands) {
    for (TenonBufferRange &range :
         ranges.emplace_back(command.ranges, command.ranges + command.range_count))
      range.offset -= range.offset % 4;
    command.ranges = ranges.back().data();
  }
  return soundDriver().record_commands(device, commands.data(), count, list, error);
}

TenonStatus probe(const TenonMachine *machine, const TenonSink *id, const TenonSink *error) {
  const TenonStatus status = sdk::guard(error, [] { misbehave("probe"); });
  return status == TENON_OK ? soundDriver().probe(machine, id, error) : status;
}

const TenonDriverTable *driverTable() {
  static TenonDriverTable table = soundDriver();
  table.probe = probe;
  if (fault() == "no-waits")
    table.submit = submitWithoutWaits;
  if (fault() == "aligned-copies")
    table.record_commands = recordAlignedCopies;
  return &table;
}

} // namespace

TENON_PLUGIN("example", "0.1.0", sdk::descriptionTable<listFaultyMachines>(), compilerTable(),
             driverTable())
