#include "hal/Executor.h"

#include "hal/Device.h"

#include <algorithm>
#include <deque>
#include <optional>

namespace tenon::hal {
namespace {

/// A device's queue, for a caller that waits for each command list in turn.
class BlockingQueue {
public:
  explicit BlockingQueue(Device device) : device_(std::move(device)) {}

  Result<> run(const CommandList &commands) {
    Result<> outcome = submitAndWait(commands);
    // A semaphore that has failed stays failed, so the next run needs another.
    if (!outcome)
      semaphore_.reset();
    return outcome;
  }

private:
  Result<> submitAndWait(const CommandList &commands) {
    if (!semaphore_) {
      TENON_TRY_ASSIGN(semaphore_, device_.createSemaphore());
    }
    const TenonTimepoint done = semaphore_->at(++submissions_);
    TENON_TRY(device_.submit(commands, {.signals = {&done, 1}, .mayBlock = true}));
    return semaphore_->wait(done.value);
  }

  Device device_;
  std::optional<Semaphore> semaphore_;
  uint64_t submissions_ = 0;
};

/// One of the program's devices.
struct Site {
  std::string name;
  Device device;
  BlockingQueue queue;
  Buffer arena;
  /// Null unless the host can simply read and write the arena.
  std::byte *mappedArena = nullptr;
};

Result<Site> openSite(const Target &target, uint64_t arenaSize, uint32_t threads) {
  TENON_TRY_ASSIGN(const Device device, Device::open(target, {threads}));
  TENON_TRY_ASSIGN(Buffer arena, device.allocate(arenaSize));
  std::byte *mapped = nullptr;
  if (device.memory().hasFlags(TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT)) {
    TENON_TRY_ASSIGN(mapped, arena.map());
  }
  return Site{target.name(), device, BlockingQueue(device), std::move(arena), mapped};
}

/// Sorts commands into as few lists as keep their order on each device and between devices.
class CommandRuns {
public:
  struct Run {
    uint32_t device;
    std::vector<Command> commands;
  };

  /// Comes after every earlier command.
  void append(uint32_t device, Command command) {
    if (runs_.empty() || runs_.back().device != device)
      runs_.push_back({device, {}});
    runs_.back().commands.push_back(std::move(command));
  }

  /// Comes after the earlier commands of its own device only.
  void appendEarly(uint32_t device, Command command) {
    const auto last = std::ranges::find(runs_.rbegin(), runs_.rend(), device, &Run::device);
    if (last == runs_.rend())
      append(device, std::move(command));
    else
      last->commands.push_back(std::move(command));
  }

  const std::vector<Run> &runs() const { return runs_; }

private:
  std::vector<Run> runs_;
};

Result<> checkInput(const Program::Input &wanted, const Tensor &given) {
  if (given.type != wanted.type)
    return fail("input '{}' must be {}, not {}", wanted.name, wanted.type.str(), given.type.str());
  if (given.data.size() != wanted.type.byteSize())
    return fail("input '{}' has {} bytes, but {} takes {}", wanted.name, given.data.size(),
                wanted.type.str(), wanted.type.byteSize());
  if (wanted.requiredValue && given.data != *wanted.requiredValue)
    return fail("input '{}' decides a shape, and the model was compiled for another value of it",
                wanted.name);
  return {};
}

Result<> checkInputs(const Program &program, std::span<const Tensor> inputs) {
  if (inputs.size() < program.inputs.size())
    return fail("input '{}' is missing", program.inputs[inputs.size()].name);
  if (inputs.size() > program.inputs.size())
    return fail("too many inputs: {} for a model that takes {}", inputs.size(),
                program.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index)
    TENON_TRY(checkInput(program.inputs[index], inputs[index]));
  return {};
}

} // namespace

class Executor::Plan {
public:
  explicit Plan(Program program) : program_(std::move(program)) {}

  Result<> prepare(const Registry &registry, const ExecutorOptions &options) {
    TENON_TRY(withContext(verify(program_), "the program is inconsistent"));
    for (const Program::Device &device : program_.devices)
      TENON_TRY(addSite(device, registry, options));
    for (const Program::Executable &executable : program_.executables)
      TENON_TRY(withContext(addExecutable(executable), "cannot load a kernel on '{}'",
                            sites_[executable.device].name));
    for (const Program::Constant &constant : program_.constants)
      TENON_TRY(withContext(addConstant(constant), "cannot load a constant on '{}'",
                            sites_[constant.device].name));
    return record();
  }

  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
    TENON_TRY(checkInputs(program_, inputs));
    for (const auto &[input, host] : inputWindows_)
      std::ranges::copy(inputs[input].data, host);

    for (const auto &[device, commands] : lists_)
      TENON_TRY(withContext(sites_[device].queue.run(commands), "the run failed on '{}'",
                            sites_[device].name));

    outputs.resize(program_.outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index].type = program_.outputs[index].type;
      outputs[index].data.assign(outputWindows_[index].begin(), outputWindows_[index].end());
    }
    return {};
  }

  Result<std::vector<DeviceCounters>> readCounters() const {
    std::vector<DeviceCounters> counters;
    for (const Site &site : sites_) {
      TENON_TRY_ASSIGN(auto profile, withContext(site.device.takeProfile(),
                                                 "cannot read the counters of '{}'", site.name));
      counters.push_back({site.name, std::move(profile.totals)});
    }
    return counters;
  }

  const Program &program() const { return program_; }

private:
  struct InputWindow {
    size_t input;
    std::byte *host;
  };

  struct RecordedRun {
    uint32_t device;
    CommandList commands;
  };

  Result<> addSite(const Program::Device &device, const Registry &registry,
                   const ExecutorOptions &options) {
    TENON_TRY_ASSIGN(auto plugin,
                     withContext(registry.plugin(device.plugin), "cannot run the model"));
    const Target target{std::move(plugin), device.machine};
    TENON_TRY_ASSIGN(Site site, withContext(openSite(target, device.arenaSize, options.threads),
                                            "cannot run on '{}'", target.name()));
    sites_.push_back(std::move(site));
    return {};
  }

  Result<> addExecutable(const Program::Executable &executable) {
    TENON_TRY_ASSIGN(Executable loaded, sites_[executable.device].device.load(executable.binary));
    executables_.push_back(std::move(loaded));
    return {};
  }

  Result<> addConstant(const Program::Constant &constant) {
    Site &site = sites_[constant.device];
    const std::span<const std::byte> data = constant.data;
    const bool isImported = !data.empty() && site.device.canImport(data.data());
    TENON_TRY_ASSIGN(Buffer buffer,
                     isImported ? site.device.import(data) : site.device.allocate(data.size()));
    const TenonBufferRange whole = buffer.range(0, data.size());
    constants_.push_back(std::move(buffer));
    if (isImported || data.empty())
      return {};
    const Command upload = Command::upload(data.data(), whole);
    TENON_TRY_ASSIGN(const CommandList commands, site.device.record({&upload, 1}));
    return site.queue.run(commands);
  }

  Result<> record() {
    CommandRuns runs;
    for (size_t input = 0; input < program_.inputs.size(); ++input)
      for (const Program::Range &range : program_.inputs[input].ranges)
        if (range.size != 0)
          inputWindows_.push_back({input, exposeInput(range, runs)});
    for (const Program::Step &step : program_.steps)
      std::visit([&](const auto &action) { addStep(action, runs); }, step);
    for (const Program::Output &output : program_.outputs)
      outputWindows_.emplace_back(exposeOutput(output.range, runs), output.range.size);

    for (const auto &[device, commands] : runs.runs()) {
      const Site &site = sites_[device];
      TENON_TRY_ASSIGN(CommandList list, withContext(site.device.record(commands),
                                                     "cannot record commands on '{}'", site.name));
      lists_.push_back({device, std::move(list)});
    }
    return {};
  }

  /// Where the host writes an input before a run.
  std::byte *exposeInput(const Program::Range &range, CommandRuns &runs) {
    if (std::byte *arena = sites_[range.device].mappedArena)
      return arena + range.offset;
    std::byte *host = addStaging(range.size);
    runs.appendEarly(range.device, Command::upload(host, resolve(range)));
    return host;
  }

  /// Where the host reads an output after a run.
  const std::byte *exposeOutput(const Program::Range &range, CommandRuns &runs) {
    if (range.size == 0)
      return nullptr;
    if (range.constant)
      return program_.constants[*range.constant].data.data() + range.offset;
    if (const std::byte *arena = sites_[range.device].mappedArena)
      return arena + range.offset;
    return download(range, runs);
  }

  const std::byte *download(const Program::Range &range, CommandRuns &runs) {
    std::byte *host = addStaging(range.size);
    runs.appendEarly(range.device, Command::download(resolve(range), host));
    return host;
  }

  void addStep(const Program::Launch &launch, CommandRuns &runs) const {
    runs.append(program_.executables[launch.executable].device,
                Command::launch(executables_[launch.executable], resolve(launch.inputs),
                                resolve(launch.outputs)));
  }

  void addStep(const Program::Transfer &transfer, CommandRuns &runs) {
    const auto &[from, to] = transfer;
    if (from.size == 0)
      return;
    runs.append(to.device, from.device == to.device
                               ? Command::copy(resolve(from), resolve(to))
                               : Command::upload(download(from, runs), resolve(to)));
  }

  std::byte *addStaging(size_t size) { return staging_.emplace_back(size).data(); }

  TenonBufferRange resolve(const Program::Range &range) const {
    const Buffer &buffer =
        range.constant ? constants_[*range.constant] : sites_[range.device].arena;
    return buffer.range(range.offset, range.size);
  }

  std::vector<TenonBufferRange> resolve(const std::vector<Program::Range> &ranges) const {
    std::vector<TenonBufferRange> resolved;
    resolved.reserve(ranges.size());
    for (const Program::Range &range : ranges)
      resolved.push_back(resolve(range));
    return resolved;
  }

  // Each member may point into those above it, and so is destroyed before them.
  Program program_;
  std::deque<std::vector<std::byte>> staging_;
  std::vector<Site> sites_;
  std::vector<Executable> executables_;
  std::vector<Buffer> constants_;
  std::vector<RecordedRun> lists_;
  std::vector<InputWindow> inputWindows_;
  std::vector<std::span<const std::byte>> outputWindows_;
};

Executor::Executor(std::unique_ptr<Plan> plan) : plan_(std::move(plan)) {}
Executor::Executor(Executor &&) noexcept = default;
Executor &Executor::operator=(Executor &&) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(Program program, const Registry &registry,
                                  const ExecutorOptions &options) {
  auto plan = std::make_unique<Plan>(std::move(program));
  TENON_TRY(plan->prepare(registry, options));
  return Executor(std::move(plan));
}

const Program &Executor::program() const {
  return plan_->program();
}

Result<> Executor::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  return plan_->run(inputs, outputs);
}

Result<std::vector<DeviceCounters>> Executor::runWithCounters(std::span<const Tensor> inputs,
                                                              std::vector<Tensor> &outputs) {
  TENON_TRY(plan_->readCounters());
  TENON_TRY(run(inputs, outputs));
  return plan_->readCounters();
}

} // namespace tenon::hal
