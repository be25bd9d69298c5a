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

uint8_t byteAttribute(Op op, std::string_view name) {
  return toField<uint8_t>(op.attribute(name).asInteger());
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
  return {byteAttribute(op, "from"), byteAttribute(op, "to"), byteAttribute(op, "event")};
}

class Emitter {
public:
  std::vector<sim::Instruction> run(Op kernel) && {
    arguments_ = kernel.region().arguments();
    add(sim::Constant{Registers::kOne, 1});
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
        {"tile.constant", &Emitter::emitWithUsers}, {"tile.alloc", &Emitter::emitWithUsers},
        {"tile.view", &Emitter::emitWithUsers},     {"tile.core_id", &Emitter::emitCoreId},
        {"tile.index", &Emitter::emitArithmetic},   {"tile.for", &Emitter::emitLoop},
        {"tile.if_equal", &Emitter::emitCondition}, {"npu.dma", &Emitter::emitDma},
        {"npu.matmul", &Emitter::emitMatmul},       {"npu.fill", &Emitter::emitFill},
        {"npu.unary", &Emitter::emitMap},           {"npu.binary", &Emitter::emitMap},
        {"npu.ternary", &Emitter::emitMap},         {"npu.reduce", &Emitter::emitReduce},
        {"npu.signal", &Emitter::emitSignal},       {"npu.wait", &Emitter::emitWait}};
    auto found = emitters.find(op.name());
    if (found == emitters.end())
      cannotEncode(op.name());
    (this->*found->second)(op);
  }

  /// For ops that become operands of the instructions that use them.
  void emitWithUsers(Op) {}

  void emitCoreId(Op op) { add(sim::CoreId{registers_.assign(op.result())}); }

  void emitArithmetic(Op op) {
    using enum sim::ScalarOp;
    static const std::map<std::string_view, sim::ScalarOp> kinds = {
        {"add", Add}, {"sub", Sub}, {"mul", Mul}, {"div", Div},
        {"rem", Rem}, {"min", Min}, {"max", Max}};
    add(sim::Arithmetic{kinds.at(op.attribute("kind").asString()), registers_.assign(op.result()),
                        operandRegister(op, 0), operandRegister(op, 1)});
  }

  void emitLoop(Op op) {
    Value counter = op.region().arguments().front();
    add(sim::Loop{registers_.assign(counter), operandRegister(op, 0), operandRegister(op, 1),
                  Registers::kOne});
    emitBlock(op.region());
    add(sim::End{});
    registers_.release(counter);
  }

  void emitCondition(Op op) {
    add(sim::IfEqual{operandRegister(op, 0), operandRegister(op, 1)});
    emitBlock(op.region(0));
    add(sim::Else{});
    emitBlock(op.region(1));
    add(sim::End{});
  }

  void emitDma(Op op) {
    Value source = op.operand(0);
    add(sim::Dma{.engine = byteAttribute(op, "engine"),
                 .type = typeOf(source),
                 .extents = extentsOf(source),
                 .destination = viewOf(op.operand(1)),
                 .source = viewOf(source)});
  }

  void emitMatmul(Op op) {
    Value lhs = op.operand(0);
    Value rhs = op.operand(1);
    add(sim::Matmul{.type = typeOf(lhs),
                    .accumulate = op.attribute("accumulate").asBool(),
                    .m = toField<int32_t>(lhs.type().shape().front()),
                    .n = toField<int32_t>(rhs.type().shape().back()),
                    .k = toField<int32_t>(lhs.type().shape().back()),
                    .result = addressOf(op.operand(2)),
                    .lhs = addressOf(lhs),
                    .rhs = addressOf(rhs)});
  }

  void emitFill(Op op) {
    Value target = op.operand(0);
    sim::Fill fill{.type = typeOf(target), .extents = extentsOf(target), .result = viewOf(target)};
    std::vector<uint8_t> value = op.attribute("value").bytes();
    std::memcpy(&fill.bits, value.data(), std::min(value.size(), sizeof(fill.bits)));
    add(fill);
  }

  void emitMap(Op op) {
    const sim::VectorOpInfo &operation = vectorOpNamed(op.attribute("operation").asString());
    Value target = op.operand(operation.arity);
    sim::Map map{.op = operation.op,
                 .type = typeOf(op.operand(operation.arity - 1)),
                 .resultType = typeOf(target),
                 .extents = extentsOf(target),
                 .result = viewOf(target)};
    for (size_t source = 0; source < operation.arity; ++source)
      map.sources[source] = viewOf(op.operand(source));
    add(map);
  }

  void emitReduce(Op op) {
    Value source = op.operand(0);
    Value target = op.operand(1);
    add(sim::Reduce{.op = vectorOpNamed(op.attribute("operation").asString()).op,
                    .type = typeOf(source),
                    .resultExtents = extentsOf(target),
                    .sourceExtents = extentsOf(source),
                    .result = viewOf(target),
                    .source = viewOf(source)});
  }

  void emitSignal(Op op) { add(sim::Signal{eventOf(op)}); }
  void emitWait(Op op) { add(sim::Wait{eventOf(op)}); }

  /// Loads a constant operand into a temporary first.
  sim::Register operandRegister(Op op, size_t index) {
    std::optional<int64_t> constant = constantOf(op.operand(index));
    if (!constant)
      return registers_.of(op.operand(index));
    if (*constant == 0)
      return sim::kZero;
    if (*constant == 1)
      return Registers::kOne;
    add(sim::Constant{Registers::kTemporaries[index], *constant});
    return Registers::kTemporaries[index];
  }

  sim::Address addressOf(Value view) const {
    std::optional<Op> definition = view.definingOp();
    if (!definition || definition->name() != "tile.view")
      cannotEncode("an operand that is not a tile.view");
    Value buffer = definition->operand(0);
    Value offset = definition->operand(1);

    sim::Address address{.memory = toChipMemory(view.type().memory())};
    if (std::optional<Op> alloc = buffer.definingOp())
      address.offset = alloc->attribute("address").asInteger();
    else
      address.binding =
          toField<uint16_t>(std::ranges::find(arguments_, buffer) - arguments_.begin());

    if (std::optional<int64_t> elements = constantOf(offset))
      address.offset += *elements * sim::sizeOf(typeOf(view));
    else
      address.index = registers_.of(offset);
    return address;
  }

  sim::View viewOf(Value view) const {
    return {addressOf(view), padToRank(view.type().strides(), 0)};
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
