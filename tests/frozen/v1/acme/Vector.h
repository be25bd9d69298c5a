// An int8 vector unit with a scratchpad, and the DMA engine that feeds it.
#pragma once

#include "Instruction.h"

#include <tenon/sdk/Unroll.h>

#include <map>

namespace chip::vector {

inline constexpr int64_t kOpcode = 4;
inline constexpr int64_t kScratchpadBytes = 16 << 10;
inline constexpr uint32_t kLanes = 16;
inline constexpr uint32_t kRank = 3;
inline constexpr int64_t kDmaSetupCycles = 20;

/// The indices of the engines in the machine description.
enum Engine : uint8_t { Lanes, Dma };
enum Operation : uint8_t { Move, Fill, Add, Max, Min, Signal, Wait };

using Steps = std::array<int64_t, kRank>;

/// The first address is the target's, and the sources' follow. Strides are in bytes.
struct Fields {
  int64_t operation;
  int64_t engine;
  /// A fill's byte, or a number for an event and its two engines.
  int64_t value;
  int64_t elementBytes;
  Steps sizes;
  std::array<Steps, 3> strides;

  int64_t elements() const { return sizes[0] * sizes[1] * sizes[2]; }
};

/// With these, the core tiles for the scratchpad, and adds the copies and the events.
inline void addTo(sdk::Machine &machine) {
  constexpr uint32_t kDram = 0;
  constexpr uint32_t kScratchpad = 1;
  sdk::Memory scratchpad{"scratchpad", TENON_MEMORY_SCRATCHPAD};
  scratchpad.size = kScratchpadBytes;
  scratchpad.bytesPerNs = kLanes;
  // Without it, the core would think a thousand small copies as good as one large one.
  scratchpad.latencyNs = kDmaSetupCycles;

  sdk::Engine lanes{"vector", TENON_ENGINE_VECTOR, kRank};
  lanes.resultMemory = kScratchpad;
  lanes.intrinsics = {
      {TENON_TYPE_I8, TENON_TYPE_I8, 1, kLanes, 1, TENON_ROUND_NEAREST_EVEN, kLanes}};
  sdk::Engine dma{"dma", TENON_ENGINE_DMA, kRank};
  dma.routes = {{kDram, kScratchpad}, {kScratchpad, kDram}};

  machine.level = TENON_LEVEL_TILE;
  machine.clockGhz = 1;
  machine.events = 4;
  machine.memories.push_back(scratchpad);
  machine.engines = {lanes, dma};
}

inline Fields fieldsOf(sdk::Op op) {
  const std::map<std::string_view, Operation> operations = {
      {"copy", Move}, {"cast", Move}, {"fill", Fill},     {"add", Add},
      {"max", Max},   {"min", Min},   {"signal", Signal}, {"wait", Wait}};
  const std::string_view mnemonic = op.name().substr(op.name().find('.') + 1);
  const auto integer = [&](const char *name) { return op.attribute(name).asInteger(); };
  Fields fields{};
  fields.operation = operations.at(mnemonic == "map" ? op.attribute("kind").asString() : mnemonic);
  fields.engine = mnemonic == "copy" ? Dma : Lanes;
  fields.sizes = {1, 1, 1};
  if (fields.operation == Fill)
    fields.value = integer("value");
  if (fields.operation == Signal || fields.operation == Wait) {
    fields.engine = integer(fields.operation == Signal ? "from" : "to");
    fields.value = 2 * integer("event") + integer("from");
  }
  return fields;
}

inline Instruction encode(const sdk::UnrolledOp &work) {
  Fields fields = fieldsOf(work.op);
  decltype(Instruction::addresses) addresses{};
  for (size_t index = 0; index < work.views.size(); ++index) {
    // In the op, the target comes last.
    const size_t place = (index + 1) % work.views.size();
    const auto &[type, buffer, offset] = work.views[index];
    addresses.at(place) = {buffer ? static_cast<int64_t>(*buffer) : -1, offset};
    fields.elementBytes = sdk::sizeOf(type.element());
    for (size_t axis = 0; axis < type.shape().size(); ++axis) {
      fields.sizes.at(axis) = type.shape()[axis];
      fields.strides.at(place)[axis] = type.strides()[axis] * fields.elementBytes;
    }
  }
  Instruction instruction = Instruction::make(kOpcode, fields);
  instruction.addresses = addresses;
  return instruction;
}

/// The chip has no scalar unit, so the kernel's loops are unrolled.
inline std::vector<Instruction> encodeKernel(sdk::Op kernel) {
  std::vector<Instruction> instructions;
  for (const sdk::UnrolledOp &work : sdk::unroll(kernel))
    instructions.push_back(encode(work));
  return instructions;
}

/// Events matter only to the timing, since this runs instructions one after another.
inline void run(const Fields &fields, const Pointers &pointers) {
  if (fields.operation == Signal || fields.operation == Wait)
    return;
  for (int64_t element = 0; element < fields.elements(); ++element) {
    const auto at = [&](size_t place) {
      auto *byte = static_cast<int8_t *>(pointers[place]);
      int64_t rest = element;
      for (size_t axis = kRank; axis-- > 0; rest /= fields.sizes[axis])
        byte += rest % fields.sizes[axis] * fields.strides[place][axis];
      return byte;
    };
    if (fields.operation == Move)
      std::memmove(at(0), at(1), fields.elementBytes);
    else if (fields.operation == Fill)
      *at(0) = static_cast<int8_t>(fields.value);
    else if (fields.operation == Add)
      *at(0) = static_cast<int8_t>(*at(1) + *at(2));
    else
      *at(0) = fields.operation == Max ? std::max(*at(1), *at(2)) : std::min(*at(1), *at(2));
  }
}

} // namespace chip::vector
