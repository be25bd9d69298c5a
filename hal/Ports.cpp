#include "hal/Ports.h"

namespace tenon::hal {
namespace {

using Range = Program::Range;

/// How a program uses its memory, apart from its ports.
class Uses {
public:
  explicit Uses(const Program &program) {
    for (const Program::Step &step : program.steps)
      std::visit([this](const auto &action) { add(action); }, step);
    for (const Program::Symbol &symbol : program.symbols)
      byHost_.insert(byHost_.end(), symbol.ranges.begin(), symbol.ranges.end());
    for (const Program::Output &output : program.outputs)
      for (const Program::Extent &extent : output.extents)
        byHost_.push_back(extent.range);
  }

  /// Whether only commands use these bytes, and none of them together with others.
  bool isSelfContained(const Range &range) const {
    const auto straddles = [&](const Range &use) {
      return range.overlaps(use) && !range.contains(use);
    };
    return range.size != 0 && !range.constant && !overlapsAny(range, byHost_) &&
           std::ranges::none_of(reads_, straddles) && std::ranges::none_of(writes_, straddles);
  }

  bool isWritten(const Range &range) const { return overlapsAny(range, writes_); }

private:
  void add(const Program::Launch &launch) {
    reads_.insert(reads_.end(), launch.inputs.begin(), launch.inputs.end());
    writes_.insert(writes_.end(), launch.outputs.begin(), launch.outputs.end());
  }
  void add(const Program::Transfer &transfer) {
    reads_.push_back(transfer.from);
    writes_.push_back(transfer.to);
  }
  void add(const Program::Jump &) {}
  void add(const Program::Branch &branch) { byHost_.push_back(branch.condition); }
  void add(const Program::Check &check) { byHost_.push_back(check.condition); }

  std::vector<Range> reads_;
  std::vector<Range> writes_;
  std::vector<Range> byHost_;
};

size_t countOverlapping(const Range &range, const std::vector<Port> &ports) {
  return std::ranges::count_if(ports, [&](const Port &port) { return port.range.overlaps(range); });
}

} // namespace

Ports portsOf(const Program &program) {
  Ports ports;
  for (uint32_t index = 0; index < program.inputs.size(); ++index)
    for (const Range &range : program.inputs[index].ranges)
      ports.inputs.push_back({index, range});
  for (uint32_t index = 0; index < program.outputs.size(); ++index)
    ports.outputs.push_back({index, program.outputs[index].range});

  const Uses uses(program);
  const auto sharers = [&](const Range &range) {
    return countOverlapping(range, ports.inputs) + countOverlapping(range, ports.outputs);
  };
  for (Port &port : ports.inputs)
    port.canMove =
        uses.isSelfContained(port.range) && sharers(port.range) == 1 && !uses.isWritten(port.range);
  for (Port &port : ports.outputs) {
    if (!uses.isSelfContained(port.range))
      continue;
    port.canMove = sharers(port.range) == 1;
    const auto updated = std::ranges::find(ports.inputs, port.range, &Port::range);
    if (updated == ports.inputs.end() || sharers(port.range) != 2)
      continue;
    const Program::Input &input = program.inputs[updated->tensor];
    if (input.ranges.size() == 1 && input.type == program.outputs[port.tensor].type)
      port.updates = updated - ports.inputs.begin();
  }
  return ports;
}

} // namespace tenon::hal
