#include "hal/Recording.h"

#include <algorithm>
#include <utility>

namespace tenon::hal {
namespace {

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

  std::vector<Run> take() { return std::exchange(runs_, {}); }

private:
  std::vector<Run> runs_;
};

std::optional<uint32_t> targetOf(const Program::Step &step) {
  if (const auto *jump = std::get_if<Program::Jump>(&step))
    return jump->target;
  if (const auto *branch = std::get_if<Program::Branch>(&step))
    return branch->target;
  return std::nullopt;
}

/// "conv1, relu1".
std::string labelOf(const Program::Launch &launch) {
  std::vector<std::string_view> names;
  names.reserve(launch.nodes.size());
  for (const Program::Node &node : launch.nodes)
    names.push_back(node.name.empty() ? node.op : node.name);
  return fmt::to_string(fmt::join(names, ", "));
}

class Recorder {
public:
  Recorder(const Program &program, std::span<const Site> sites)
      : program_(program), sites_(sites) {}

  Result<Recording> record() && {
    for (const Program::Input &input : program_.inputs)
      recording_.inputs.push_back(exposeInput(input.ranges));
    for (const Program::Symbol &symbol : program_.symbols)
      recording_.symbols.push_back(exposeInput(symbol.ranges));
    TENON_TRY(addSteps());
    for (const Program::Output &output : program_.outputs) {
      Recording::Outlet &outlet = recording_.outputs.emplace_back();
      outlet.data = exposeResult(output.range);
      for (const Program::Extent &extent : output.extents)
        outlet.extents.push_back(exposeResult(extent.range));
    }
    TENON_TRY(fallThrough());
    return std::move(recording_);
  }

private:
  Result<> addSteps() {
    const std::vector<Program::Step> &steps = program_.steps;
    std::map<uint32_t, size_t> blockAt;
    for (const Program::Step &step : steps)
      if (const std::optional<uint32_t> target = targetOf(step))
        blockAt[*target] = 0;

    for (; step_ <= steps.size(); ++step_) {
      if (blockAt.contains(step_)) {
        TENON_TRY(fallThrough());
        blockAt[step_] = recording_.blocks.size();
      }
      if (step_ < steps.size())
        TENON_TRY(std::visit([this](const auto &step) { return add(step); }, steps[step_]));
    }
    for (const auto &[block, step] : jumps_)
      recording_.blocks[block].target = blockAt[step];
    return {};
  }

  Result<> add(const Program::Launch &launch) {
    const uint32_t device = program_.executables[launch.executable].device;
    Command command = Command::launch(sites_[device].executable(launch.executable),
                                      resolve(launch.inputs), resolve(launch.outputs));
    command.label = labelOf(launch);
    runs_.append(device, std::move(command));
    launches_.push_back({step_, device});
    return {};
  }

  Result<> add(const Program::Transfer &transfer) {
    const auto &[from, to] = transfer;
    if (from.size != 0)
      runs_.append(to.device, from.device == to.device
                                  ? Command::copy(resolve(from), resolve(to))
                                  : Command::upload(download(from), resolve(to)));
    return {};
  }

  Result<> add(const Program::Jump &jump) {
    jumps_[recording_.blocks.size()] = jump.target;
    return endBlock({});
  }

  Result<> add(const Program::Branch &branch) {
    jumps_[recording_.blocks.size()] = branch.target;
    return endBlock({.condition = exposeResult(branch.condition)});
  }

  Result<> add(const Program::Check &check) {
    return endBlock({.condition = exposeResult(check.condition), .failure = &check.message});
  }

  Result<> fallThrough() { return endBlock({.target = recording_.blocks.size() + 1}); }

  Result<> endBlock(Recording::Block block) {
    for (const auto &[device, commands] : runs_.take()) {
      const Site &site = sites_[device];
      TENON_TRY_ASSIGN(CommandList list,
                       withContext(site.device().record(commands), "cannot record commands on '{}'",
                                   site.name()));
      block.lists.push_back({device, std::move(list)});
    }
    block.launches = std::exchange(launches_, {});
    recording_.blocks.push_back(std::move(block));
    return {};
  }

  Recording::Inlets exposeInput(const std::vector<Program::Range> &ranges) {
    Recording::Inlets inlets;
    for (const Program::Range &range : ranges) {
      if (range.size == 0)
        continue;
      std::byte *arena = sites_[range.device].mappedArena();
      inlets.push_back(arena ? arena + range.offset : addStaging(range.size));
      if (!arena)
        runs_.appendEarly(range.device, Command::upload(inlets.back(), resolve(range)));
    }
    return inlets;
  }

  /// Where the host finds a range's bytes at the end of the current block.
  const std::byte *exposeResult(const Program::Range &range) {
    if (range.size == 0)
      return nullptr;
    if (range.constant)
      return program_.constants[*range.constant].data.data() + range.offset;
    if (const std::byte *arena = sites_[range.device].mappedArena())
      return arena + range.offset;
    return download(range);
  }

  const std::byte *download(const Program::Range &range) {
    std::byte *host = addStaging(range.size);
    runs_.appendEarly(range.device, Command::download(resolve(range), host));
    return host;
  }

  std::byte *addStaging(size_t size) { return recording_.staging.emplace_back(size).data(); }

  TenonBufferRange resolve(const Program::Range &range) const {
    return sites_[range.device].resolve(range);
  }

  std::vector<TenonBufferRange> resolve(const std::vector<Program::Range> &ranges) const {
    std::vector<TenonBufferRange> resolved;
    resolved.reserve(ranges.size());
    for (const Program::Range &range : ranges)
      resolved.push_back(resolve(range));
    return resolved;
  }

  const Program &program_;
  std::span<const Site> sites_;
  Recording recording_;
  uint32_t step_ = 0;
  /// The block that is being gathered.
  CommandRuns runs_;
  std::vector<Recording::Launch> launches_;
  /// The step that each block with a jump or a branch goes to.
  std::map<size_t, uint32_t> jumps_;
};

} // namespace

Result<Recording> record(const Program &program, std::span<const Site> sites) {
  return Recorder(program, sites).record();
}

} // namespace tenon::hal
