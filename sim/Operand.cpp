#include "sim/Operand.h"

namespace tenon::sim {
namespace {

Operand matrix(Type type, int32_t rows, int32_t columns, const Address &address) {
  return {type, {1, 1, rows, columns}, {address, {0, 0, columns, 1}}};
}

std::vector<Operand> operands(const Dma &dma) {
  return {{dma.type, dma.extents, dma.destination}, {dma.type, dma.extents, dma.source}};
}

std::vector<Operand> operands(const Matmul &matmul) {
  return {matrix(widened(matmul.type), matmul.m, matmul.n, matmul.result),
          matrix(matmul.type, matmul.m, matmul.k, matmul.lhs),
          matrix(matmul.type, matmul.k, matmul.n, matmul.rhs)};
}

std::vector<Operand> operands(const Fill &fill) {
  return {{fill.type, fill.extents, fill.result}};
}

std::vector<Operand> operands(const Map &map) {
  std::vector<Operand> operands = {{map.resultType, map.extents, map.result}};
  for (size_t source = 0; source < infoOf(map.op).arity; ++source) {
    bool isCondition = map.op == VectorOp::Select && source == 0;
    operands.push_back({isCondition ? Type::Bool : map.type, map.extents, map.sources[source]});
  }
  return operands;
}

std::vector<Operand> operands(const Reduce &reduce) {
  return {{reduce.type, reduce.resultExtents, reduce.result},
          {reduce.type, reduce.sourceExtents, reduce.source}};
}

std::vector<Operand> operands(const auto &) {
  return {};
}

} // namespace

std::vector<Operand> operandsOf(const Instruction &instruction) {
  return std::visit([](const auto &specific) { return operands(specific); }, instruction);
}

} // namespace tenon::sim
