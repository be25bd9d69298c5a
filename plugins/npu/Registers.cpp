#include "Registers.h"

#include <algorithm>

namespace tenon::npu {
namespace {

size_t regionCount(sdk::Op op) {
  if (op.name() == "tile.if_equal")
    return 2;
  return op.name() == "tile.for" ? 1 : 0;
}

void forEachUse(sdk::Op op, const auto &visit) {
  for (sdk::Value operand : op.operands()) {
    std::optional<sdk::Op> definition = operand.definingOp();
    visit(definition && definition->name() == "tile.view" ? definition->operand(1) : operand);
  }
  for (size_t region = 0; region < regionCount(op); ++region)
    for (sdk::Op nested : op.region(region).ops())
      forEachUse(nested, visit);
}

} // namespace

Registers::Registers() {
  for (size_t index = sim::kRegisterCount - 1; index > 0; --index)
    free_.push_back({static_cast<uint8_t>(index)});
}

sim::Register Registers::assign(sdk::Value value) {
  if (free_.empty())
    throw sdk::Error(TENON_ERROR_UNSUPPORTED, "the kernel needs more than " +
                                                  std::to_string(assigned_.size()) +
                                                  " scalar registers at once");
  sim::Register taken = free_.back();
  free_.pop_back();
  assigned_.emplace(value, taken);
  return taken;
}

void Registers::release(sdk::Value value) {
  if (auto entry = assigned_.extract(value))
    free_.push_back(entry.mapped());
}

std::vector<std::vector<sdk::Value>> deadAfterEach(const std::vector<sdk::Op> &ops) {
  std::unordered_map<sdk::Value, size_t> lastUse;
  for (size_t position = 0; position < ops.size(); ++position) {
    auto record = [&](sdk::Value value) { lastUse[value] = position; };
    forEachUse(ops[position], record);
    std::ranges::for_each(ops[position].results(), record);
  }
  std::vector<std::vector<sdk::Value>> dead(ops.size());
  for (sdk::Op op : ops)
    for (sdk::Value result : op.results())
      dead[lastUse.at(result)].push_back(result);
  return dead;
}

} // namespace tenon::npu
