#include "sim/Validate.h"

#include "sim/Fail.h"
#include "sim/Operand.h"

#include <algorithm>

namespace tenon::sim {
namespace {

void checkOperand(const Operand &operand, const Chip &chip) {
  MemoryId memory = operand.view.address.memory;
  if (memory != kDram && memory >= chip.scratchpads.size())
    fail("{} has no memory {}", chip.name, memory);
  int64_t elements = 1;
  for (int32_t extent : operand.extents) {
    elements *= extent;
    if (extent < 1 || elements > kMaxElements)
      fail("an operand must have from 1 to {} elements", kMaxElements);
  }
}

void checkResult(const Operand &result) {
  for (size_t dim = 0; dim < kRank; ++dim)
    if (result.extents[dim] > 1 && result.view.strides[dim] == 0)
      fail("the result cannot have a stride of 0");
}

/// The rules that are particular to each instruction.
struct Rules {
  const Chip &chip;
  std::span<const Operand> operands;

  void operator()(const Constant &constant) const { checkWritable(constant.result); }
  void operator()(const CoreId &coreId) const { checkWritable(coreId.result); }
  void operator()(const Arithmetic &arithmetic) const { checkWritable(arithmetic.result); }
  void operator()(const Loop &loop) const { checkWritable(loop.counter); }
  void operator()(const IfEqual &) const {}
  void operator()(const Else &) const {}
  void operator()(const End &) const {}
  void operator()(const Signal &signal) const { checkEvent(signal.event); }
  void operator()(const Wait &wait) const { checkEvent(wait.event); }
  void operator()(const Fill &) const { checkInVectorMemory(); }

  void operator()(const Dma &dma) const {
    if (dma.engine < kFirstDmaEngine || dma.engine >= chip.engineCount())
      fail("engine {} is not a DMA engine", dma.engine);
    Route route{dma.source.address.memory, dma.destination.address.memory};
    const std::vector<Route> &routes = chip.dma(dma.engine).routes;
    if (std::ranges::find(routes, route) == routes.end())
      fail("engine '{}' has no route from {} to {}", chip.engineName(dma.engine),
           chip.memoryName(route.from), chip.memoryName(route.to));
  }

  void operator()(const Matmul &matmul) const {
    if (!chip.matrix.steps.contains(matmul.type))
      fail("the matrix engine of {} has no {}", chip.name, nameOf(matmul.type));
    checkIn(matmul.result, chip.matrix.accumulator);
    checkIn(matmul.lhs, chip.matrix.lhs);
    checkIn(matmul.rhs, chip.matrix.rhs);
  }

  void operator()(const Map &map) const {
    checkInVectorMemory();
    checkAccepts(map.op, map.type);
    Type produced = infoOf(map.op).compares() ? Type::Bool : map.type;
    if (map.op != VectorOp::Cast && map.resultType != produced)
      fail("{} gives {}, not {}", infoOf(map.op).name, nameOf(produced), nameOf(map.resultType));
  }

  void operator()(const Reduce &reduce) const {
    using enum VectorOp;
    checkInVectorMemory();
    if (reduce.op != Add && reduce.op != Mul && reduce.op != Max && reduce.op != Min)
      fail("{} is not a reduction", infoOf(reduce.op).name);
    checkAccepts(reduce.op, reduce.type);
    for (size_t dim = 0; dim < kRank; ++dim)
      if (reduce.resultExtents[dim] != 1 && reduce.resultExtents[dim] != reduce.sourceExtents[dim])
        fail("each extent of the result must be 1 or the source's");
  }

  static void checkWritable(Register result) {
    if (result == kZero)
      fail("register 0 cannot be written");
  }

  static void checkAccepts(VectorOp op, Type type) {
    if (!infoOf(op).accepts(type))
      fail("the vector engine has no {} of {}", infoOf(op).name, nameOf(type));
  }

  void checkIn(const Address &address, MemoryId memory) const {
    if (address.memory != memory)
      fail("an operand is in {} and must be in {}", chip.memoryName(address.memory),
           chip.memoryName(memory));
  }

  void checkInVectorMemory() const {
    for (const Operand &operand : operands)
      checkIn(operand.view.address, chip.vector.memory);
  }

  void checkEvent(const Event &event) const {
    if (std::max(event.from, event.to) >= chip.engineCount() || event.from == event.to)
      fail("an event must join two of the {} engines", chip.engineCount());
    if (event.id >= chip.events)
      fail("event {} does not exist: each pair of engines has {}", event.id, chip.events);
  }
};

} // namespace

void validate(const Instruction &instruction, const Chip &chip) {
  std::vector<Operand> operands = operandsOf(instruction);
  for (const Operand &operand : operands)
    checkOperand(operand, chip);
  if (!operands.empty())
    checkResult(operands.front());
  std::visit(Rules{chip, operands}, instruction);
}

} // namespace tenon::sim
