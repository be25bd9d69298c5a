#include "sim/Operand.h"

namespace tenon::sim {
namespace {

Operand matrix(Type type, int32_t rows, int32_t columns, const Address &address) {
  return {{1, 1, 1, rows, columns}, {type, address, {0, 0, 0, columns, 1}}};
}

std::vector<Operand> operands(const Copy &copy) {
  return {{copy.extents, copy.result}, {copy.extents, copy.source}};
}

std::vector<Operand> operands(const Pad &pad) {
  return operands(pad.copy);
}

std::vector<Operand> operands(const Gather &gather) {
  std::vector<Operand> all = operands(gather.copy);
  all.push_back({gather.copy.extents, gather.indices});
  return all;
}

std::vector<Operand> operands(const Matmul &matmul) {
  return {matrix(accumulatorOf(matmul.type), matmul.m, matmul.n, matmul.result),
          matrix(matmul.type, matmul.m, matmul.k, matmul.lhs),
          matrix(matmul.type, matmul.k, matmul.n, matmul.rhs)};
}

std::vector<Operand> operands(const Fill &fill) {
  return {{fill.extents, fill.result}};
}

std::vector<Operand> operands(const Map &map) {
  std::vector<Operand> all = {{map.extents, map.result}};
  for (size_t source = 0; source < infoOf(map.op).arity; ++source)
    all.push_back({map.extents, map.sources[source]});
  return all;
}

std::vector<Operand> operands(const Reduce &reduce) {
  return {{reduce.resultExtents, reduce.result}, {reduce.sourceExtents, reduce.source}};
}

std::vector<Operand> operands(const auto &) {
  return {};
}

} // namespace

std::vector<Operand> operandsOf(const Instruction &instruction) {
  return std::visit([](const auto &specific) { return operands(specific); }, instruction);
}

const Copy *copyOf(const Instruction &instruction) {
  if (const auto *pad = std::get_if<Pad>(&instruction))
    return &pad->copy;
  if (const auto *gather = std::get_if<Gather>(&instruction))
    return &gather->copy;
  return std::get_if<Copy>(&instruction);
}

std::optional<EngineId> engineOf(const Instruction &instruction) {
  if (const Copy *copy = copyOf(instruction))
    return copy->engine;
  if (const auto *signal = std::get_if<Signal>(&instruction))
    return signal->event.from;
  if (const auto *wait = std::get_if<Wait>(&instruction))
    return wait->event.to;
  if (std::holds_alternative<Matmul>(instruction))
    return kMatrixEngine;
  if (std::holds_alternative<Fill>(instruction) || std::holds_alternative<Map>(instruction) ||
      std::holds_alternative<Reduce>(instruction))
    return kVectorEngine;
  return std::nullopt;
}

} // namespace tenon::sim
