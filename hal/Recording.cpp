#include "hal/Recording.h"

#include <map>

namespace tenon::hal {
namespace {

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
  Recorder(const LoadedProgram &loaded, std::span<const Arena> arenas, const Wiring &wiring)
      : loaded_(loaded), program_(loaded.program), arenas_(arenas), wiring_(wiring),
        lanes_(arenas.size()) {
    noteMoves(loaded.ports.inputs, wiring.inputs);
    noteMoves(loaded.ports.outputs, wiring.outputs);
  }

  Result<Recording> record() && {
    addInputs();
    TENON_TRY(addSteps());
    addOutputs();
    TENON_TRY(fallThrough());
    return std::move(recording_);
  }

private:
  void noteMoves(std::span<const Port> ports, std::span<const Wire> wires) {
    for (size_t index = 0; index < ports.size(); ++index)
      if (wires[index].kind == Wire::Kind::Moved)
        moves_.emplace_back(ports[index].range, wires[index].buffer);
  }

  void addInputs() {
    for (size_t index = 0; const Wire &wire : wiring_.inputs) {
      const Program::Range &range = loaded_.ports.inputs[index++].range;
      recording_.inlets.push_back(wire.kind == Wire::Kind::Staged ? exposeInput(range) : nullptr);
      if (wire.kind == Wire::Kind::Direct)
        upload(wire.storage->host().data(), range);
    }
    for (const Program::Symbol &symbol : program_.symbols) {
      std::vector<std::byte *> &inlets = recording_.symbols.emplace_back();
      for (const Program::Range &range : symbol.ranges)
        inlets.push_back(exposeInput(range));
    }
  }

  void addOutputs() {
    for (size_t index = 0; const Wire &wire : wiring_.outputs) {
      const Program::Output &output = program_.outputs[index++];
      Recording::Outlet &outlet = recording_.outlets.emplace_back();
      if (wire.kind == Wire::Kind::Staged)
        outlet.data = exposeResult(output.range);
      if (wire.kind == Wire::Kind::Direct)
        download(output.range, wire.storage->host().data());
      for (const Program::Extent &extent : output.extents)
        outlet.extents.push_back(exposeResult(extent.range));
    }
  }

  Result<> addSteps() {
    const std::vector<Program::Step> &steps = program_.steps;
    std::map<uint32_t, size_t> blockAt;
    for (const Program::Step &step : steps)
      if (const uint32_t *target = targetOf(step))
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
      recording_.exits[block].target = blockAt[step];
    return {};
  }

  Result<> add(const Program::Launch &launch) {
    Command command = Command::launch(loaded_.executables[launch.executable],
                                      resolve(launch.inputs), resolve(launch.outputs));
    command.label = labelOf(launch);
    lanes_.add(program_.deviceIndexOf(launch), {std::move(command), launch.inputs, launch.outputs,
                                                step_, launch.predicted.nanoseconds});
    return {};
  }

  Result<> add(const Program::Transfer &transfer) {
    const auto &[from, to] = transfer;
    if (from.size == 0)
      return {};
    if (from.device == to.device) {
      lanes_.add(to.device, {Command::copy(resolve(from), resolve(to)), {from}, {to}});
      return {};
    }
    std::byte *host = addStaging(from.size);
    lanes_.addTransfer(transfer, Command::download(resolve(from), host),
                       Command::upload(host, resolve(to)));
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

  Result<> endBlock(const Recording::Exit &exit) {
    TENON_TRY_ASSIGN(Block block, Block::record(loaded_.devices, lanes_.take()));
    recording_.blocks.push_back(std::move(block));
    recording_.exits.push_back(exit);
    return {};
  }

  /// Where the host puts a range's bytes before the run.
  std::byte *exposeInput(const Program::Range &range) {
    if (range.size == 0)
      return nullptr;
    if (std::byte *arena = arenas_[range.device].mapped)
      return arena + range.offset;
    std::byte *host = addStaging(range.size);
    upload(host, range);
    return host;
  }

  /// Where the host finds a range's bytes at the end of the current block.
  const std::byte *exposeResult(const Program::Range &range) {
    if (range.size == 0)
      return nullptr;
    if (range.constant)
      return program_.constants[*range.constant].data.data() + range.offset;
    if (const std::byte *arena = arenas_[range.device].mapped)
      return arena + range.offset;
    std::byte *host = addStaging(range.size);
    download(range, host);
    return host;
  }

  void upload(const std::byte *host, const Program::Range &range) {
    lanes_.add(range.device, {.command = Command::upload(host, resolve(range)), .writes = {range}});
  }

  void download(const Program::Range &range, std::byte *host) {
    lanes_.add(range.device,
               {.command = Command::download(resolve(range), host), .reads = {range}});
  }

  std::byte *addStaging(size_t size) { return recording_.staging.emplace_back(size).data(); }

  TenonBufferRange resolve(const Program::Range &range) const {
    for (const auto &[port, buffer] : moves_)
      if (port.contains(range))
        return buffer->range(range.offset - port.offset, range.size);
    return locate(loaded_, arenas_, range);
  }

  std::vector<TenonBufferRange> resolve(const std::vector<Program::Range> &ranges) const {
    std::vector<TenonBufferRange> resolved;
    resolved.reserve(ranges.size());
    for (const Program::Range &range : ranges)
      resolved.push_back(resolve(range));
    return resolved;
  }

  const LoadedProgram &loaded_;
  const Program &program_;
  std::span<const Arena> arenas_;
  const Wiring &wiring_;
  std::vector<std::pair<Program::Range, const Buffer *>> moves_;
  Recording recording_;
  uint32_t step_ = 0;
  /// The block that is being gathered.
  Lanes lanes_;
  /// The step that each block with a jump or a branch goes to.
  std::map<size_t, uint32_t> jumps_;
};

} // namespace

Result<Arena> Arena::allocate(const Device &device, uint64_t size) {
  TENON_TRY_ASSIGN(Buffer buffer, device.allocate(size));
  Arena arena{std::move(buffer)};
  if (device.memory().hasFlags(TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT)) {
    TENON_TRY_ASSIGN(arena.mapped, arena.buffer.map());
  }
  return arena;
}

TenonBufferRange locate(const LoadedProgram &loaded, std::span<const Arena> arenas,
                        const Program::Range &range) {
  const Buffer &buffer =
      range.constant ? loaded.constants[*range.constant] : arenas[range.device].buffer;
  return buffer.range(range.offset, range.size);
}

Result<Recording> record(const LoadedProgram &loaded, std::span<const Arena> arenas,
                         const Wiring &wiring) {
  return Recorder(loaded, arenas, wiring).record();
}

} // namespace tenon::hal
