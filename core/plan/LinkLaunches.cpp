#include "core/plan/Plan.h"

#include <map>
#include <set>

using namespace mlir;

namespace tenon {
namespace {

using hal::Program;

/// What several launches compute and cost, with the buffers of their linked executable.
class Bundle {
public:
  Bundle(const Program &program, uint32_t device) : program_(program) {
    whole_.outputs = {{.device = device, .size = program.devices[device].arenaSize}};
    whole_.predicted.joules = 0;
  }

  void add(const Program::Launch &launch) {
    parts_.push_back(&launch);
    for (const Program::Range &range : launch.inputs)
      if (range.constant && buffers_.try_emplace(*range.constant, whole_.inputs.size()).second)
        whole_.inputs.push_back(
            {range.device, range.constant, 0, program_.constants[*range.constant].data.size()});
    for (const Program::Node &node : launch.nodes)
      if (nodes_.insert(node).second)
        whole_.nodes.push_back(node);
    whole_.macs += launch.macs;
    whole_.predicted.nanoseconds += launch.predicted.nanoseconds;
    if (whole_.predicted.joules && launch.predicted.joules)
      *whole_.predicted.joules += *launch.predicted.joules;
    else
      whole_.predicted.joules.reset();
  }

  const Program::Launch &launch() const { return whole_; }

  FailureOr<std::string> link(const Backend &backend) const {
    std::list<std::vector<TenonLinkedRange>> arguments;
    std::vector<TenonLinkedLaunch> launches;
    for (const Program::Launch *part : parts_) {
      std::vector<TenonLinkedRange> &ranges = arguments.emplace_back();
      for (const Program::Range &range :
           llvm::concat<const Program::Range>(part->inputs, part->outputs))
        ranges.push_back({range.constant ? buffers_.at(*range.constant) : buffers_.size(),
                          range.offset, range.size});
      const std::span binary = program_.executables[part->executable].binary;
      launches.push_back({sizeof(TenonLinkedLaunch), binary.data(), binary.size(), ranges.data(),
                          ranges.size(), part->inputs.size()});
    }
    return backend.link(launches);
  }

private:
  const Program &program_;
  std::vector<const Program::Launch *> parts_;
  Program::Launch whole_;
  /// By constant.
  std::map<uint32_t, size_t> buffers_;
  std::set<Program::Node> nodes_;
};

class Linker {
public:
  Linker(const Program &program, const Backends &backends, std::list<std::string> &binaries)
      : program_(program), binaries_(binaries) {
    for (const Program::Device &device : program.devices)
      for (const unsigned index : llvm::seq(backends.size()))
        if (backends[index].target().plugin->name() == device.plugin &&
            backends[index].machine() == device.machine)
          backends_.push_back(&backends[index]);
    for (const Program::Step &step : program.steps)
      if (const uint32_t *target = targetOf(step))
        places_[*target] = 0;
  }

  LogicalResult run(Program &linked) {
    for (uint32_t next = 0; next < program_.steps.size();) {
      notePlace(next);
      if (failed(addSteps(next)))
        return failure();
    }
    notePlace(program_.steps.size());
    for (Program::Step &step : steps_)
      if (uint32_t *target = targetOf(step))
        *target = places_.at(*target);
    linked.steps = std::move(steps_);
    linked.executables = std::move(executables_);
    return success();
  }

private:
  void notePlace(uint32_t step) {
    if (places_.contains(step))
      places_[step] = steps_.size();
  }

  /// Nothing if the step is no launch.
  std::optional<uint32_t> deviceOf(uint32_t step) const {
    const auto *launch = step < program_.steps.size()
                             ? std::get_if<Program::Launch>(&program_.steps[step])
                             : nullptr;
    return launch ? std::optional(program_.deviceIndexOf(*launch)) : std::nullopt;
  }

  /// Adds one step, and moves `next` past those that it stands for.
  LogicalResult addSteps(uint32_t &next) {
    const std::optional<uint32_t> device = deviceOf(next);
    if (!device || !backends_[*device]->links()) {
      if (auto *launch = std::get_if<Program::Launch>(&steps_.emplace_back(program_.steps[next++])))
        launch->executable = keep(launch->executable);
      return success();
    }
    Bundle bundle(program_, *device);
    do
      bundle.add(std::get<Program::Launch>(program_.steps[next++]));
    while (deviceOf(next) == device && !places_.contains(next));
    FailureOr<std::string> binary = bundle.link(*backends_[*device]);
    if (failed(binary))
      return failure();
    Program::Launch launch = bundle.launch();
    launch.executable = executables_.size();
    executables_.push_back(
        {*device, std::as_bytes(std::span(binaries_.emplace_back(std::move(*binary))))});
    steps_.emplace_back(std::move(launch));
    return success();
  }

  /// The new index of an executable that is not linked.
  uint32_t keep(uint32_t executable) {
    const auto [entry, isNew] = kept_.try_emplace(executable, executables_.size());
    if (isNew)
      executables_.push_back(program_.executables[executable]);
    return entry->second;
  }

  const Program &program_;
  std::list<std::string> &binaries_;
  /// By the program's devices.
  std::vector<const Backend *> backends_;
  /// The new index of each step that a jump or a branch goes to.
  std::map<uint32_t, uint32_t> places_;
  std::map<uint32_t, uint32_t> kept_;
  std::vector<Program::Step> steps_;
  std::vector<Program::Executable> executables_;
};

} // namespace

LogicalResult linkLaunches(Program &program, const Backends &backends,
                           std::list<std::string> &binaries) {
  return Linker(program, backends, binaries).run(program);
}

} // namespace tenon
