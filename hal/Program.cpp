#include "hal/Program.h"

#include "hal/Description.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tenon::hal {
namespace {

Result<> checkIndex(std::string_view kind, uint32_t index, size_t count) {
  if (index >= count)
    return fail("{} {} does not exist", kind, index);
  return {};
}

Result<> checkRange(const Program &program, const Program::Range &range) {
  TENON_TRY(checkIndex("device", range.device, program.devices.size()));
  uint64_t limit = program.devices[range.device].arenaSize;
  if (range.constant) {
    TENON_TRY(checkIndex("constant", *range.constant, program.constants.size()));
    const Program::Constant &constant = program.constants[*range.constant];
    if (constant.device != range.device)
      return fail("constant {} is not on device {}", *range.constant, range.device);
    limit = constant.data.size();
  }
  if (range.offset > limit || range.size > limit - range.offset)
    return fail("{} bytes at offset {} leave {} of {} bytes", range.size, range.offset,
                range.constant ? "a constant" : "an arena", limit);
  return {};
}

Result<> checkWrittenRange(const Program &program, const Program::Range &range) {
  if (range.constant)
    return fail("it writes constant {}", *range.constant);
  return checkRange(program, range);
}

Result<> checkDevice(const Program::Range &range, uint32_t device) {
  if (range.device != device)
    return fail("it runs on device {}, but has an argument on device {}", device, range.device);
  return {};
}

Result<> checkSize(const TensorType &type, uint64_t size) {
  if (size != type.byteSize())
    return fail("{} takes {} bytes, not {}", type.str(), type.byteSize(), size);
  return {};
}

Result<> checkType(const TensorType &type) {
  if (!type.isValid())
    return fail("{} is not a valid type", type.str());
  return {};
}

Result<> checkScalar(const Program &program, const Program::Range &range,
                     TenonElementType element) {
  TENON_TRY(checkRange(program, range));
  return checkSize({element, {}}, range.size);
}

Result<> checkTarget(const Program &program, uint32_t target) {
  return checkIndex("step", target, program.steps.size() + 1);
}

Result<> checkCost(const Cost &cost) {
  for (const double amount : {cost.nanoseconds, cost.joules.value_or(0)})
    if (!std::isfinite(amount) || amount < 0)
      return fail("its predicted cost is {}", amount);
  return {};
}

Result<> check(const Program &, const Program::Device &device) {
  return verify(device.machine);
}

Result<> check(const Program &program, const Program::Executable &executable) {
  return checkIndex("device", executable.device, program.devices.size());
}

Result<> check(const Program &program, const Program::Constant &constant) {
  return checkIndex("device", constant.device, program.devices.size());
}

Result<> check(const Program &program, const Program::Symbol &symbol) {
  if (symbol.least < 0)
    return fail("its least size is {}", symbol.least);
  for (const Program::Range &range : symbol.ranges) {
    TENON_TRY(checkWrittenRange(program, range));
    TENON_TRY(checkSize({TENON_TYPE_I64, {}}, range.size));
  }
  const auto index = static_cast<uint32_t>(&symbol - program.symbols.data());
  const auto decidesIt = [&](const Program::Input &input) {
    return std::ranges::count(input.boundedAxes, index, &Program::BoundedAxis::symbol) != 0;
  };
  if (std::ranges::none_of(program.inputs, decidesIt))
    return fail("it is the size of no input");
  return {};
}

Result<> check(const Program &program, const Program::Input &input) {
  TENON_TRY(checkType(input.type));
  for (const auto &[axis, symbol] : input.boundedAxes) {
    TENON_TRY(checkIndex("dimension", axis, input.type.shape.size()));
    TENON_TRY(checkIndex("symbol", symbol, program.symbols.size()));
  }
  for (const Program::Range &range : input.ranges) {
    TENON_TRY(checkWrittenRange(program, range));
    TENON_TRY(checkSize(input.type, range.size));
  }
  return input.requiredValue ? checkSize(input.type, input.requiredValue->size()) : Result<>();
}

Result<> check(const Program &program, const Program::Output &output) {
  TENON_TRY(checkType(output.type));
  TENON_TRY(checkRange(program, output.range));
  for (const auto &[axis, range] : output.extents) {
    TENON_TRY(checkIndex("dimension", axis, output.type.shape.size()));
    TENON_TRY(checkScalar(program, range, TENON_TYPE_I64));
  }
  return checkSize(output.type, output.range.size);
}

Result<> check(const Program &program, const Program::Launch &launch) {
  TENON_TRY(checkIndex("executable", launch.executable, program.executables.size()));
  const uint32_t device = program.deviceIndexOf(launch);
  for (const Program::Range &range : launch.inputs) {
    TENON_TRY(checkRange(program, range));
    TENON_TRY(checkDevice(range, device));
  }
  for (const Program::Range &range : launch.outputs) {
    TENON_TRY(checkWrittenRange(program, range));
    TENON_TRY(checkDevice(range, device));
  }
  return checkCost(launch.predicted);
}

Result<> check(const Program &program, const Program::Transfer &transfer) {
  TENON_TRY(checkRange(program, transfer.from));
  TENON_TRY(checkWrittenRange(program, transfer.to));
  if (transfer.from.size != transfer.to.size)
    return fail("it copies {} bytes to a range of {}", transfer.from.size, transfer.to.size);
  return {};
}

Result<> check(const Program &program, const Program::Jump &jump) {
  return checkTarget(program, jump.target);
}

Result<> check(const Program &program, const Program::Branch &branch) {
  TENON_TRY(checkScalar(program, branch.condition, TENON_TYPE_BOOL));
  return checkTarget(program, branch.target);
}

Result<> check(const Program &program, const Program::Check &step) {
  return checkScalar(program, step.condition, TENON_TYPE_BOOL);
}

Result<> check(const Program &program, const Program::Step &step) {
  return std::visit([&](const auto &action) { return check(program, action); }, step);
}

template <typename Part>
Result<> checkEach(const Program &program, std::string_view kind, const std::vector<Part> &parts) {
  for (size_t index = 0; index < parts.size(); ++index)
    TENON_TRY(withContext(check(program, parts[index]), "{} {}", kind, index));
  return {};
}

} // namespace

std::string targetName(std::string_view plugin, const sdk::Machine &machine) {
  return machine.variant.empty() ? std::string(plugin)
                                 : fmt::format("{}:{}", plugin, machine.variant);
}

uint32_t *targetOf(Program::Step &step) {
  if (auto *jump = std::get_if<Program::Jump>(&step))
    return &jump->target;
  auto *branch = std::get_if<Program::Branch>(&step);
  return branch ? &branch->target : nullptr;
}

const uint32_t *targetOf(const Program::Step &step) {
  return targetOf(const_cast<Program::Step &>(step));
}

std::vector<Fallback> fallbacksOf(const Program &program) {
  std::vector<Fallback> fallbacks;
  std::map<Program::Node, size_t> places;
  for (const Program::Refusal &refusal : program.refusals) {
    if (!refusal.isFallback)
      continue;
    const auto [place, isNew] = places.try_emplace(refusal.node, fallbacks.size());
    if (isNew)
      fallbacks.push_back({refusal.node});
    fallbacks[place->second].reason +=
        fmt::format("{}{}: {}", isNew ? "" : "; ", refusal.target, refusal.reason);
  }
  return fallbacks;
}

std::string describeNeeds(const Program::Device &device) {
  std::string text =
      fmt::format("{} {}, {}", device.plugin, device.pluginVersion, device.machine.summary);
  for (const auto &[key, value] : device.machine.properties)
    if (value.find('\n') == std::string::npos)
      text += fmt::format("; {}={}", key, value);
  return text;
}

uint64_t arenaBytes(const Program &program) {
  uint64_t bytes = 0;
  for (const Program::Device &device : program.devices)
    bytes += device.arenaSize;
  return bytes;
}

uint64_t constantBytes(const Program &program) {
  uint64_t bytes = 0;
  for (const Program::Constant &constant : program.constants)
    bytes += constant.data.size();
  return bytes;
}

Result<> verify(const Program &program) {
  TENON_TRY(checkCost(program.predicted));
  TENON_TRY(checkEach(program, "device", program.devices));
  TENON_TRY(checkEach(program, "executable", program.executables));
  TENON_TRY(checkEach(program, "constant", program.constants));
  TENON_TRY(checkEach(program, "input", program.inputs));
  TENON_TRY(checkEach(program, "symbol", program.symbols));
  TENON_TRY(checkEach(program, "output", program.outputs));
  return checkEach(program, "step", program.steps);
}

} // namespace tenon::hal
