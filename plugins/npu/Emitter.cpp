#include "Emitter.h"

#include "Description.h"
#include "Registers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

namespace tenon::npu {
namespace {

using sdk::Op;
using sdk::Value;

[[noreturn]] void cannotEncode(std::string_view what) {
  throw sdk::Error(TENON_ERROR_UNSUPPORTED, fmt::format("the NPU cannot encode {}", what));
}

template <typename Field>
Field toField(int64_t value) {
  if (!std::in_range<Field>(value))
    cannotEncode(fmt::format("{} in a field of {} bits", value, 8 * sizeof(Field)));
  return static_cast<Field>(value);
}

sim::EngineId engineOf(Op op, std::string_view name = "engine") {
  return toField<sim::EngineId>(op.attribute(name).asInteger());
}

/// The bytes of the op's constant, as an immediate.
int64_t bitsOf(Op op) {
  std::vector<uint8_t> bytes = op.attribute("value").bytes();
  int64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof(bits)));
  return bits;
}

/// Extents or strides at the instruction set's rank, with `padding` in the outer dimensions.
std::array<int32_t, sim::kRank> padToRank(const std::vector<int64_t> &values, int32_t padding) {
  if (values.size() > sim::kRank)
    cannotEncode(fmt::format("a view of rank {}", values.size()));
  std::array<int32_t, sim::kRank> padded;
  padded.fill(padding);
  std::ranges::transform(values, padded.end() - values.size(), toField<int32_t>);
  return padded;
}

sim::Extents extentsOf(Value view) {
  return padToRank(view.type().shape(), 1);
}

std::optional<int64_t> constantOf(Value index) {
  std::optional<Op> definition = index.definingOp();
  if (definition && definition->name() == "tile.constant")
    return definition->attribute("value").asInteger();
  return std::nullopt;
}

sim::Event eventOf(Op op) {
  return {engineOf(op, "from"), engineOf(op, "to"),
          toField<int32_t>(op.attribute("event").asInteger())};
}

/// The `tile.view` that made an operand.
Op definitionOf(Value view) {
  std::optional<Op> definition = view.definingOp();
  if (!definition || definition->name() != "tile.view")
    cannotEncode("an operand that is not a tile.view");
  return *definition;
}

/// Where a `tile.alloc` starts in its scratchpad, or an argument in its binding.
int64_t offsetOf(Value buffer) {
  std::optional<Op> alloc = buffer.definingOp();
  return alloc ? alloc->attribute("address").asInteger() : 0;
}

class Emitter {
public:
  std::vector<sim::Instruction> run(Op kernel) && {
    arguments_ = kernel.region().arguments();
    emitBlock(kernel.region());
    return std::move(code_);
  }

private:
  void emitBlock(sdk::Block block) {
    std::vector<Op> ops = block.ops();
    std::vector<std::vector<Value>> dead = deadAfterEach(ops);
    for (size_t position = 0; position < ops.size(); ++position) {
      emitOp(ops[position]);
      for (Value value : dead[position])
        registers_.release(value);
    }
  }

  void emitOp(Op op) {
    static const std::map<std::string_view, void (Emitter::*)(Op)> emitters = {
        {"tile.constant", &Emitter::emitWithUsers},
        {"tile.alloc", &Emitter::emitWithUsers},
        {"tile.view", &Emitter::emitWithUsers},
        {"tile.core_id", &Emitter::emitCoreId},
        {"tile.index", &Emitter::emitArithmetic},
        {"tile.for", &Emitter::emitLoop},
        {"tile.if_equal", &Emitter::emitCondition},
        {"npu.copy", &Emitter::emitCopy},
        {"npu.pad", &Emitter::emitPad},
        {"npu.gather", &Emitter::emitGather},
        {"npu.matmul", &Emitter::emitMatmul},
        {"npu.fill", &Emitter::emitFill},
        {"npu.unary", &Emitter::emitMap},
        {"npu.binary", &Emitter::emitMap},
        {"npu.ternary", &Emitter::emitMap},
        {"npu.quaternary", &Emitter::emitMap},
        {"npu.reduce", &Emitter::emitReduce},
        {"npu.signal", &Emitter::emitSignal},
        {"npu.wait", &Emitter::emitWait}};
    auto found = emitters.find(op.name());
    if (found == emitters.end())
      cannotEncode(op.name());
    (this->*found->second)(op);
  }

  /// For ops that become operands of the instructions that use them.
  void emitWithUsers(Op) {}

  void emitCoreId(Op op) { add(sim::CoreId{registers_.assign(op.result())}); }

  void emitArithmetic(Op op) {
    const auto &names = sim::kScalarOpNames;
    auto kind = std::ranges::find(names, op.attribute("kind").asString()) - names.begin();
    if (kind == std::ssize(names))
      cannotEncode("that kind of tile.index");
    add(sim::Arithmetic{static_cast<sim::ScalarOp>(kind), registers_.assign(op.result()),
                        scalarOf(op.operand(0)), scalarOf(op.operand(1))});
  }

  void emitLoop(Op op) {
    Value counter = op.region().arguments().front();
    add(sim::Loop{registers_.assign(counter), rangeOf(op, 0)});
    emitBlock(op.region());
    add(sim::End{});
    registers_.release(counter);
  }

  void emitCondition(Op op) {
    add(sim::IfEqual{scalarOf(op.operand(0)), scalarOf(op.operand(1))});
    emitBlock(op.region(0));
    add(sim::Else{});
    emitBlock(op.region(1));
    add(sim::End{});
  }

  void emitCopy(Op op) { add(copyOf(op)); }

  void emitPad(Op op) {
    sim::Pad pad{.copy = copyOf(op), .bits = bitsOf(op)};
    pad.box.fill(sim::kUnitRange);
    size_t rank = op.operand(0).type().shape().size();
    for (size_t dim = 0; dim < rank; ++dim)
      pad.box[sim::kRank - rank + dim] = rangeOf(op, 1 + 2 * dim);
    add(pad);
  }

  void emitGather(Op op) {
    Value table = definitionOf(op.operand(0)).operand(0);
    add(sim::Gather{.copy = copyOf(op),
                    .indices = viewOf(op.operand(1)),
                    .stride = op.attribute("stride").asInteger(),
                    .tableOffset = offsetOf(table),
                    .tableBytes = table.type().elementCount() * sim::sizeOf(typeOf(table))});
  }

  void emitMatmul(Op op) {
    Value lhs = op.operand(0);
    Value rhs = op.operand(1);
    add(sim::Matmul{.type = typeOf(lhs),
                    .m = toField<int32_t>(lhs.type().shape().front()),
                    .n = toField<int32_t>(rhs.type().shape().back()),
                    .k = toField<int32_t>(lhs.type().shape().back()),
                    .result = addressOf(op.operand(2)),
                    .lhs = addressOf(lhs),
                    .rhs = addressOf(rhs),
                    .accumulate = op.attribute("accumulate").asBool()});
  }

  void emitFill(Op op) {
    add(sim::Fill{extentsOf(op.operand(0)), viewOf(op.operand(0)), bitsOf(op)});
  }

  void emitMap(Op op) {
    const sim::VectorOpInfo &operation = vectorOpNamed(op.attribute("operation").asString());
    Value target = op.operand(operation.arity);
    sim::Map map{.op = operation.op, .extents = extentsOf(target), .result = viewOf(target)};
    for (size_t source = 0; source < operation.arity; ++source)
      map.sources[source] = viewOf(op.operand(source));
    add(map);
  }

  void emitReduce(Op op) {
    Value source = op.operand(0);
    Value target = op.operand(1);
    add(sim::Reduce{.op = vectorOpNamed(op.attribute("operation").asString()).op,
                    .resultExtents = extentsOf(target),
                    .result = viewOf(target),
                    .sourceExtents = extentsOf(source),
                    .source = viewOf(source)});
  }

  void emitSignal(Op op) { add(sim::Signal{eventOf(op)}); }
  void emitWait(Op op) { add(sim::Wait{eventOf(op)}); }

  sim::Scalar scalarOf(Value index) const {
    if (std::optional<int64_t> constant = constantOf(index))
      return {.immediate = *constant};
    return {.base = registers_.of(index)};
  }

  /// From two consecutive operands.
  sim::Range rangeOf(Op op, size_t first) const {
    return {scalarOf(op.operand(first)), scalarOf(op.operand(first + 1))};
  }

  /// From the op's first operand to its last.
  sim::Copy copyOf(Op op) const {
    Value target = op.operands().back();
    return {engineOf(op), extentsOf(target), viewOf(target), viewOf(op.operand(0))};
  }

  sim::Address addressOf(Value view) const {
    Op definition = definitionOf(view);
    Value buffer = definition.operand(0);
    sim::Scalar elements = scalarOf(definition.operand(1));
    sim::Address address{.memory = toChipMemory(view.type().memory()),
                         .index = elements.base,
                         .offset =
                             offsetOf(buffer) + elements.immediate * sim::sizeOf(typeOf(view))};
    if (!buffer.definingOp())
      address.binding =
          toField<uint16_t>(std::ranges::find(arguments_, buffer) - arguments_.begin());
    return address;
  }

  sim::View viewOf(Value view) const {
    return {typeOf(view), addressOf(view), padToRank(view.type().strides(), 0)};
  }

  void add(const sim::Instruction &instruction) { code_.push_back(instruction); }

  std::vector<Value> arguments_;
  Registers registers_;
  std::vector<sim::Instruction> code_;
};

} // namespace

std::vector<sim::Instruction> translate(Op kernel) {
  return Emitter().run(kernel);
}

sim::Type typeOf(Value view) {
  std::optional<sim::Type> type = toChipType(view.type().element());
  if (!type)
    cannotEncode("a view's element type");
  return *type;
}

const sim::VectorOpInfo &vectorOpNamed(std::string_view name) {
  auto found = std::ranges::find(sim::vectorOps(), name, &sim::VectorOpInfo::name);
  if (found == sim::vectorOps().end())
    cannotEncode(fmt::format("the vector operation '{}'", name));
  return *found;
}

} // namespace tenon::npu
