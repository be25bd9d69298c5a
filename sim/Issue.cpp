#include "sim/Fail.h"
#include "sim/Launch.h"

#include <algorithm>
#include <map>

namespace tenon::sim {
namespace {

// A launch that needs more is taken to be a runaway: it would exhaust the host's time or memory.
constexpr int64_t kMaxInstructions = int64_t{1} << 28;
constexpr int64_t kMaxTasks = int64_t{1} << 25;

/// What a launch may still use, over all its cores.
struct Budget {
  int64_t instructions = kMaxInstructions;
  int64_t tasks = kMaxTasks;
};

int64_t evaluate(ScalarOp op, int64_t lhs, int64_t rhs) {
  __int128 wide = lhs;
  switch (op) {
  case ScalarOp::Add:
    return static_cast<int64_t>(wide + rhs);
  case ScalarOp::Sub:
    return static_cast<int64_t>(wide - rhs);
  case ScalarOp::Mul:
    return static_cast<int64_t>(wide * rhs);
  case ScalarOp::Div:
  case ScalarOp::Rem:
    if (rhs == 0)
      fail("division by zero");
    return static_cast<int64_t>(op == ScalarOp::Div ? wide / rhs : wide % rhs);
  case ScalarOp::Min:
    return std::min(lhs, rhs);
  case ScalarOp::Max:
    return std::max(lhs, rhs);
  }
  __builtin_unreachable();
}

/// Runs one instruction a cycle, and never waits for the engines.
class ScalarUnit {
public:
  ScalarUnit(const Launch &launch, uint32_t core, Budget &budget)
      : launch_(launch), program_(launch.program), chip_(program_.chip()), core_(core),
        budget_(budget), waits_(launch.eventCount) {
    work_.queues.resize(chip_.engineCount());
    work_.scratchpadBytes.resize(chip_.scratchpads.size());
  }

  CoreWork run() && {
    try {
      runBlock(0, program_.size());
    } catch (const Error &error) {
      fail("core {}, {}: {}", core_, program_.describe(current_), error.what());
    }
    return std::move(work_);
  }

private:
  /// Leaves `current_` at `end`.
  void runBlock(size_t begin, size_t end) {
    for (current_ = begin; current_ < end; ++current_) {
      tick();
      std::visit([this](const auto &instruction) { step(instruction); }, program_[current_]);
    }
  }

  void runBlockOf(size_t opener) { runBlock(opener + 1, program_.blockEnd(opener)); }

  void tick() {
    ++work_.scalarCycles;
    if (--budget_.instructions < 0)
      fail("the launch runs more than {} instructions", kMaxInstructions);
  }

  int64_t valueOf(const Scalar &scalar) const {
    return evaluate(ScalarOp::Add, registers_[scalar.base.number], scalar.immediate);
  }

  void step(const CoreId &coreId) { registers_[coreId.result.number] = core_; }

  void step(const Arithmetic &arithmetic) {
    registers_[arithmetic.result.number] =
        evaluate(arithmetic.op, valueOf(arithmetic.lhs), valueOf(arithmetic.rhs));
  }

  void step(const Loop &loop) {
    size_t opener = current_;
    int64_t end = valueOf(loop.range.end);
    for (int64_t counter = valueOf(loop.range.begin); counter < end; ++counter) {
      registers_[loop.counter.number] = counter;
      runBlockOf(opener);
      tick();
    }
    current_ = program_.blockEnd(opener);
  }

  void step(const IfEqual &condition) {
    size_t closer = program_.blockEnd(current_);
    bool hasElse = std::holds_alternative<Else>(program_[closer]);
    if (valueOf(condition.lhs) == valueOf(condition.rhs))
      runBlockOf(current_);
    else if (hasElse)
      runBlockOf(closer);
    current_ = hasElse ? program_.blockEnd(closer) : closer;
  }

  // The instruction that opens a block steps over these.
  void step(const Else &) {}
  void step(const End &) {}

  void step(const Wait &) { enqueue(waits_[launch_.decoded[current_].event]++); }

  void step(const Pad &pad) {
    Box box;
    for (size_t dim = 0; dim < kRank; ++dim) {
      int64_t extent = pad.copy.extents[dim];
      box.first[dim] = std::clamp<int64_t>(valueOf(pad.box[dim].begin), 0, extent);
      box.extents[dim] =
          std::clamp<int64_t>(valueOf(pad.box[dim].end), box.first[dim], extent) - box.first[dim];
    }
    work_.boxes.push_back(box);
    enqueue(work_.boxes.size() - 1);
  }

  /// Any other instruction of an engine.
  void step(const auto &) { enqueue(0); }

  void enqueue(uint32_t number) {
    if (--budget_.tasks < 0)
      fail("the launch gives its engines more than {} instructions", kMaxTasks);
    const Decoded &decoded = launch_.decoded[current_];
    Task task{.instruction = static_cast<uint32_t>(current_),
              .firstOffset = static_cast<uint32_t>(work_.offsets.size()),
              .issued = static_cast<uint32_t>(work_.scalarCycles),
              .number = number};
    for (size_t operand = 0; operand < decoded.operands.size(); ++operand)
      work_.offsets.push_back(resolve(decoded, operand));
    work_.queues[*decoded.engine].push_back(task);
  }

  /// The checked offset of an operand.
  int64_t resolve(const Decoded &decoded, size_t operand) {
    const View &view = decoded.operands[operand].view;
    int64_t offset = advance(view, view.address.offset, registers_[view.address.index.number]);
    checkAlignment(view, offset, *decoded.engine);
    if (const auto *gather = decoded.as<Gather>(); gather && operand == kSource) {
      reserve(view.address, gather->tableOffset, {0, gather->tableBytes});
    } else if (decoded.as<Pad>() && operand == kSource) {
      offset = reserveBox(view, offset, work_.boxes.back());
    } else {
      reserve(view.address, offset, decoded.footprints[operand].hull());
    }
    if (operand == kResult && view.address.memory == kDram &&
        !launch_.bindings[view.address.binding].isOutput)
      fail("{} is read-only", launch_.describe(view.address));
    return offset;
  }

  /// Returns the offset of the box's first element.
  int64_t reserveBox(const View &view, int64_t offset, const Box &box) {
    for (size_t dim = 0; dim < kRank; ++dim)
      offset = advance(view, offset, int64_t{box.first[dim]} * view.strides[dim]);
    if (elementCount(box.extents) == 0)
      offset = 0;
    reserve(view.address, offset, Footprint(view.type, box.extents, view.strides).hull());
    return offset;
  }

  static int64_t advance(const View &view, int64_t offset, int64_t elements) {
    return evaluate(ScalarOp::Add, offset, evaluate(ScalarOp::Mul, elements, sizeOf(view.type)));
  }

  /// Checks the bounds of the bytes that an operand reaches from `offset`, and counts them as used.
  void reserve(const Address &address, int64_t offset, Run reach) {
    int64_t capacity = capacityOf(address);
    if (offset < -reach.begin || offset > capacity - reach.end)
      fail("out of bounds: an operand at byte {} spans [{}, {}) from there, and {} has {} bytes",
           offset, reach.begin, reach.end, launch_.describe(address), capacity);
    if (address.memory != kDram) {
      int64_t &used = work_.scratchpadBytes[address.memory];
      used = std::max(used, offset + reach.end);
    }
  }

  void checkAlignment(const View &view, int64_t offset, EngineId engine) const {
    int64_t alignment = engine == kMatrixEngine ? chip_.scratchpads[view.address.memory].alignment
                                                : sizeOf(view.type);
    if (offset % alignment != 0)
      fail("misaligned: byte {} of {} is not a multiple of {}", offset,
           launch_.describe(view.address), alignment);
  }

  int64_t capacityOf(const Address &address) const {
    if (address.memory != kDram)
      return chip_.scratchpads[address.memory].bytes;
    if (address.binding >= launch_.bindings.size())
      fail("there is no binding {}: the launch has {}", address.binding, launch_.bindings.size());
    return std::ssize(launch_.bindings[address.binding].bytes);
  }

  const Launch &launch_;
  const Program &program_;
  const Chip &chip_;
  uint32_t core_;
  Budget &budget_;
  std::array<int64_t, kRegisterCount> registers_{};
  std::vector<uint32_t> waits_; ///< By event.
  size_t current_ = 0;
  CoreWork work_;
};

void decodeInstructions(Launch &launch) {
  std::map<Event, size_t> events;
  auto number = [&](const Event &event) {
    return events.try_emplace(event, events.size()).first->second;
  };
  for (const Instruction &instruction : launch.program.code().instructions) {
    Decoded decoded{&instruction, engineOf(instruction), operandsOf(instruction)};
    for (const Operand &operand : decoded.operands)
      decoded.footprints.emplace_back(operand.view.type, operand.extents, operand.view.strides);
    if (const auto *signal = decoded.as<Signal>())
      decoded.event = number(signal->event);
    else if (const auto *wait = decoded.as<Wait>())
      decoded.event = number(wait->event);
    launch.decoded.push_back(std::move(decoded));
  }
  launch.eventCount = events.size();
}

} // namespace

Launch issue(const Program &program, std::span<const Binding> bindings) {
  Launch launch{program, bindings};
  decodeInstructions(launch);
  Budget budget;
  for (uint32_t core = 0; core < program.code().cores; ++core)
    launch.cores.push_back(ScalarUnit(launch, core, budget).run());
  return launch;
}

} // namespace tenon::sim
