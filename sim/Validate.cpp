#include "sim/Validate.h"

#include "sim/Fail.h"
#include "sim/Operand.h"

#include <algorithm>

namespace tenon::sim {
namespace {

void checkOperand(const Operand &operand, const Chip &chip) {
  const Address &address = operand.view.address;
  if (address.memory != kDram && address.memory >= chip.scratchpads.size())
    fail("{} has no memory {}", chip.name, address.memory);
  if (address.memory != kDram && address.binding != 0)
    fail("only an address in dram has a binding");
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

  void operator()(const CoreId &coreId) const { checkWritable(coreId.result); }
  void operator()(const Arithmetic &arithmetic) const { checkWritable(arithmetic.result); }
  void operator()(const Loop &loop) const { checkWritable(loop.counter); }
  void operator()(const IfEqual &) const {}
  void operator()(const Else &) const {}
  void operator()(const End &) const {}
  void operator()(const Signal &signal) const { checkEvent(signal.event); }
  void operator()(const Wait &wait) const { checkEvent(wait.event); }
  void operator()(const Pad &pad) const { (*this)(pad.copy); }
  void operator()(const Fill &) const { checkVectorOperands(); }

  void operator()(const Copy &copy) const {
    if (copy.engine < kFirstDmaEngine || copy.engine >= chip.engineCount())
      fail("engine {} is not a DMA engine", copy.engine);
    Route route{copy.source.address.memory, copy.result.address.memory};
    const std::vector<Route> &routes = chip.dma(copy.engine).routes;
    if (std::ranges::find(routes, route) == routes.end())
      fail("engine '{}' has no route from {} to {}", chip.engineName(copy.engine),
           chip.memoryName(route.from), chip.memoryName(route.to));
    checkKeepsType(copy);
  }

  void operator()(const Gather &gather) const {
    if (gather.copy.engine == kVectorEngine) {
      checkVectorOperands();
      checkKeepsType(gather.copy);
    } else {
      (*this)(gather.copy);
      checkIn(gather.copy.source.address, kDram);
    }
    if (gather.tableBytes < sizeOf(gather.copy.source.type))
      fail("the table must hold at least one element");
    const View &indices = gather.indices;
    if (indices.address.memory == kDram ||
        (indices.type != Type::Int32 && indices.type != Type::Int64))
      fail("the indices must be int32 or int64, in a scratchpad");
  }

  void operator()(const Matmul &matmul) const {
    if (!chip.matrix.rates.contains(matmul.type))
      fail("the matrix engine of {} has no {}", chip.name, nameOf(matmul.type));
    checkIn(matmul.result, chip.matrix.accumulator);
    checkIn(matmul.lhs, chip.matrix.lhs);
    checkIn(matmul.rhs, chip.matrix.rhs);
  }

  void operator()(const Map &map) const { checkOperation(map.op); }

  void operator()(const Reduce &reduce) const {
    using enum VectorOp;
    if (reduce.op != Add && reduce.op != Mul && reduce.op != Max && reduce.op != Min)
      fail("{} is not a reduction", infoOf(reduce.op).name);
    checkOperation(reduce.op);
    for (size_t dim = 0; dim < kRank; ++dim)
      if (reduce.resultExtents[dim] != 1 && reduce.resultExtents[dim] != reduce.sourceExtents[dim])
        fail("each extent of the result must be 1 or the source's");
  }

  static void checkWritable(Register result) {
    if (result == kZero)
      fail("register 0 cannot be written");
  }

  static void checkKeepsType(const Copy &copy) {
    if (copy.source.type != copy.result.type)
      fail("a copy cannot convert {} to {}", nameOf(copy.source.type), nameOf(copy.result.type));
  }

  void checkOperation(VectorOp op) const {
    checkVectorOperands();
    std::vector<Type> sources;
    for (const Operand &source : operands.subspan(1))
      sources.push_back(source.view.type);
    if (std::optional<std::string> reason = infoOf(op).refuse(operands[0].view.type, sources))
      throw Error(*reason);
  }

  void checkIn(const Address &address, MemoryId memory) const {
    if (address.memory != memory)
      fail("an operand is in {} and must be in {}", chip.memoryName(address.memory),
           chip.memoryName(memory));
  }

  void checkVectorOperands() const {
    for (const Operand &operand : operands) {
      checkIn(operand.view.address, chip.vector.memory);
      if (!chip.hasType(operand.view.type))
        fail("the vector engine of {} has no {}", chip.name, nameOf(operand.view.type));
    }
  }

  void checkEvent(const Event &event) const {
    if (std::max(event.from, event.to) >= chip.engineCount() || event.from == event.to)
      fail("an event must join two of the {} engines", chip.engineCount());
    if (event.id < 0 || event.id >= chip.events)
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
