#include "sim/Launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>

namespace tenon::sim {

Footprint Launch::footprintOf(const CoreWork &core, const Task &task, size_t operand) const {
  const Decoded &instruction = decoded[task.instruction];
  const View &view = instruction.operands[operand].view;
  int64_t offset = core.offsets[task.firstOffset + operand];
  if (operand == kSource && instruction.as<Pad>())
    return Footprint(view.type, core.boxes[task.number].extents, view.strides).movedBy(offset);
  if (const auto *gather = instruction.as<Gather>(); gather && operand == kSource)
    return Footprint({0, gather->tableBytes}).movedBy(gather->tableOffset);
  return instruction.footprints[operand].movedBy(offset);
}

std::string Launch::describe(const Address &address) const {
  if (address.memory == kDram)
    return fmt::format("binding {}", address.binding);
  return program.chip().scratchpads[address.memory].name;
}

void forEachCore(const Launch &launch, uint32_t threads,
                 const std::function<CoreWorker()> &makeWorker) {
  std::vector<std::exception_ptr> failures(launch.cores.size());
  std::atomic<size_t> next = 0;
  auto work = [&] {
    CoreWorker worker = makeWorker();
    for (size_t core = next++; core < failures.size(); core = next++) {
      try {
        worker(core);
      } catch (...) {
        failures[core] = std::current_exception();
      }
    }
  };
  std::vector<std::future<void>> helpers;
  for (size_t thread = 1; thread < std::min<size_t>(threads, failures.size()); ++thread)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void> &helper : helpers)
    helper.get();
  for (const std::exception_ptr &failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

Report simulate(const Program &program, std::span<const Binding> bindings, const Options &options) {
  Launch launch = issue(program, bindings);
  Report report = schedule(launch, options.traces);
  if (options.checks)
    check(launch, options.threads);
  if (options.computesValues)
    execute(launch, options);
  return report;
}

} // namespace tenon::sim
