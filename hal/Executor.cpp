#include "hal/Executor.h"

#include "hal/Arguments.h"
#include "hal/Recording.h"

#include <algorithm>
#include <cstring>

namespace tenon::hal {
namespace {

Result<> readOutput(const Program::Output &output, const Recording::Outlet &outlet,
                    Tensor &tensor) {
  tensor.type = output.type;
  for (size_t index = 0; index < output.extents.size(); ++index) {
    const uint32_t axis = output.extents[index].axis;
    int64_t &size = tensor.type.shape[axis];
    std::memcpy(&size, outlet.extents[index], sizeof(size));
    if (size < 0 || size > output.type.shape[axis])
      return fail("dimension {} of output '{}' came out as {}, but its bound is {}", axis,
                  output.name, size, output.type.shape[axis]);
  }
  tensor.data.reserve(output.range.size);
  loadFromBounds(tensor, output.type.shape, outlet.data);
  return {};
}

} // namespace

bool canRunForTimingOnly(const Program &program) {
  return std::ranges::none_of(program.steps, [](const Program::Step &step) {
    return std::holds_alternative<Program::Branch>(step) ||
           std::holds_alternative<Program::Check>(step);
  });
}

class Executor::Plan {
public:
  explicit Plan(Program program) : program_(std::move(program)) {}

  Result<> prepare(const Registry &registry, const sdk::DeviceOptions &options) {
    TENON_TRY(withContext(verify(program_), "the program is inconsistent"));
    for (const Program::Device &device : program_.devices)
      TENON_TRY(addSite(device, registry, options));
    if (!hasValues_ && !canRunForTimingOnly(program_))
      return fail(
          "the model's branches, loops or checks need values, so it cannot run for timing only");
    for (uint32_t index = 0; const auto &[device, binary] : program_.executables)
      TENON_TRY(withContext(sites_[device].addExecutable(index++, binary),
                            "cannot load a kernel on '{}'", sites_[device].name()));
    for (uint32_t index = 0; const auto &[device, data] : program_.constants)
      TENON_TRY(withContext(sites_[device].addConstant(index++, data),
                            "cannot load a constant on '{}'", sites_[device].name()));
    TENON_TRY_ASSIGN(recording_, record(program_, sites_));
    return {};
  }

  /// Adds to `path`, if it is given, the blocks as they run.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
               std::vector<size_t> *path = nullptr) {
    TENON_TRY(checkInputs(program_, inputs));
    writeInputs(inputs);
    for (size_t block = 0; block < recording_.blocks.size();) {
      if (path)
        path->push_back(block);
      TENON_TRY_ASSIGN(block, runBlock(block));
    }
    outputs.resize(hasValues_ ? program_.outputs.size() : 0);
    for (size_t index = 0; index < outputs.size(); ++index)
      TENON_TRY(readOutput(program_.outputs[index], recording_.outputs[index], outputs[index]));
    return {};
  }

  Result<RunProfile> profile(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
    // This drops what earlier runs have left.
    TENON_TRY(takeProfiles());
    RunProfile profile;
    std::vector<size_t> path;
    TENON_TRY(run(inputs, outputs, &path));
    TENON_TRY_ASSIGN(std::vector<sdk::Profile> measured, takeProfiles());
    std::vector<size_t> taken(sites_.size());
    for (const size_t block : path)
      for (const auto &[step, device] : recording_.blocks[block].launches)
        if (auto &records = measured[device].launches; taken[device] < records.size())
          profile.launches.push_back({step, device, std::move(records[taken[device]++])});
    for (sdk::Profile &device : measured)
      profile.totals.push_back(std::move(device.totals));
    return profile;
  }

  const Program &program() const { return program_; }

private:
  Result<> addSite(const Program::Device &device, const Registry &registry,
                   const sdk::DeviceOptions &options) {
    TENON_TRY_ASSIGN(auto plugin,
                     withContext(registry.plugin(device.plugin), "cannot run the model"));
    const Target target{std::move(plugin), device.machine};
    TENON_TRY_ASSIGN(Site site, withContext(Site::open(target, device.arenaSize, options),
                                            "cannot run on '{}'", target.name()));
    sites_.push_back(std::move(site));
    if ((options.flags & TENON_OPEN_TIMING_ONLY) != 0 && target.honors(TENON_OPEN_TIMING_ONLY))
      hasValues_ = false;
    return {};
  }

  Result<std::vector<sdk::Profile>> takeProfiles() const {
    std::vector<sdk::Profile> profiles;
    for (const Site &site : sites_) {
      TENON_TRY_ASSIGN(profiles.emplace_back(),
                       withContext(site.device().takeProfile(), "cannot read the counters of '{}'",
                                   site.name()));
    }
    return profiles;
  }

  void writeInputs(std::span<const Tensor> inputs) {
    for (size_t index = 0; index < inputs.size(); ++index)
      for (std::byte *inlet : recording_.inputs[index])
        storeAtBounds(inputs[index], program_.inputs[index].type.shape, inlet);
    for (uint32_t symbol = 0; symbol < program_.symbols.size(); ++symbol) {
      const int64_t size = symbolValue(program_, inputs, symbol);
      for (std::byte *inlet : recording_.symbols[symbol])
        std::memcpy(inlet, &size, sizeof(size));
    }
  }

  /// Returns the block to run next.
  Result<size_t> runBlock(size_t index) {
    const Recording::Block &block = recording_.blocks[index];
    for (const auto &[device, commands] : block.lists)
      TENON_TRY(withContext(sites_[device].run(commands), "the run failed on '{}'",
                            sites_[device].name()));
    if (block.condition && *block.condition != std::byte{0})
      return index + 1;
    if (block.failure)
      return fail("{}", *block.failure);
    return block.target;
  }

  // Each member may point into those above it, and so is destroyed before them.
  Program program_;
  std::vector<Site> sites_;
  Recording recording_;
  bool hasValues_ = true;
};

Executor::Executor(std::unique_ptr<Plan> plan) : plan_(std::move(plan)) {}
Executor::Executor(Executor &&) noexcept = default;
Executor &Executor::operator=(Executor &&) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(Program program, const Registry &registry,
                                  const sdk::DeviceOptions &options) {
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

Result<RunProfile> Executor::profile(std::span<const Tensor> inputs, std::vector<Tensor> &outputs) {
  return plan_->profile(inputs, outputs);
}

} // namespace tenon::hal
