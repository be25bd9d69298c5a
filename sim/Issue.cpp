#include "sim/Fail.h"
#include "sim/Launch.h"

#include <algorithm>

namespace tenon::sim {
namespace {

// A launch that needs more is taken to be a runaway: it would exhaust the host's time or memory.
constexpr int64_t kMaxInstructions = int64_t{1} << 28;
constexpr int64_t kMaxTasks = int64_t{1} << 24;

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

/// The bytes that an operand spans, from its first element: `begin` is negative if a stride is.
struct Reach {
  int64_t begin = 0;
  int64_t end = 0;
};

Reach reachOf(const Operand &operand) {
  Reach reach{0, sizeOf(operand.type)};
  for (size_t dim = 0; dim < kRank; ++dim) {
    int64_t distance =
        sizeOf(operand.type) * operand.view.strides[dim] * (operand.extents[dim] - 1);
    (distance < 0 ? reach.begin : reach.end) += distance;
  }
  return reach;
}

/// Runs one instruction a cycle, and never waits for the engines.
class ScalarUnit {
public:
  ScalarUnit(const Launch &launch, uint32_t core, Budget &budget)
      : launch_(launch), program_(launch.program), chip_(program_.chip()), core_(core),
        budget_(budget) {
    work_.queues.resize(chip_.engineCount());
    work_.scratchpadBytes.resize(chip_.scratchpads.size());
  }

  CoreWork run() && {
    try {
      runBlock(0, program_.instructions().size());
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
      std::visit([this](const auto &instruction) { step(instruction); },
                 program_.instructions()[current_]);
    }
  }

  void runBlockOf(size_t opener) { runBlock(opener + 1, program_.blockEnd(opener)); }

  void tick() {
    ++work_.scalarCycles;
    if (--budget_.instructions < 0)
      fail("the launch runs more than {} instructions", kMaxInstructions);
  }

  void step(const Constant &constant) { registers_[constant.result] = constant.value; }
  void step(const CoreId &coreId) { registers_[coreId.result] = core_; }

  void step(const Arithmetic &arithmetic) {
    registers_[arithmetic.result] =
        evaluate(arithmetic.op, registers_[arithmetic.lhs], registers_[arithmetic.rhs]);
  }

  void step(const Loop &loop) {
    size_t opener = current_;
    int64_t upper = registers_[loop.upper];
    int64_t stride = registers_[loop.step];
    if (stride <= 0)
      fail("the step is {} and must be positive", stride);
    for (__int128 counter = registers_[loop.lower]; counter < upper; counter += stride) {
      registers_[loop.counter] = static_cast<int64_t>(counter);
      runBlockOf(opener);
      tick();
    }
    current_ = program_.blockEnd(opener);
  }

  void step(const IfEqual &condition) {
    size_t closer = program_.blockEnd(current_);
    bool hasElse = std::holds_alternative<Else>(program_.instructions()[closer]);
    if (registers_[condition.lhs] == registers_[condition.rhs])
      runBlockOf(current_);
    else if (hasElse)
      runBlockOf(closer);
    current_ = hasElse ? program_.blockEnd(closer) : closer;
  }

  // The instruction that opens a block steps over these.
  void step(const Else &) {}
  void step(const End &) {}

  void step(const Dma &dma) { enqueue(dma.engine); }
  void step(const Matmul &) { enqueue(kMatrixEngine); }
  void step(const Fill &) { enqueue(kVectorEngine); }
  void step(const Map &) { enqueue(kVectorEngine); }
  void step(const Reduce &) { enqueue(kVectorEngine); }
  void step(const Signal &signal) { enqueue(signal.event.from); }
  void step(const Wait &wait) { enqueue(wait.event.to); }

  void enqueue(EngineId engine) {
    if (--budget_.tasks < 0)
      fail("the launch gives its engines more than {} instructions", kMaxTasks);
    Task task{.instruction = current_, .offsets = {}, .issued = work_.scalarCycles};
    const std::vector<Operand> &operands = launch_.operands[current_];
    for (size_t index = 0; index < operands.size(); ++index)
      task.offsets[index] = resolve(operands[index], engine);
    if (!operands.empty())
      checkWritable(operands.front().view.address);
    work_.queues[engine].push_back(task);
  }

  void checkWritable(const Address &address) const {
    if (address.memory == kDram && !launch_.bindings[address.binding].writable)
      fail("{} is read-only", describe(address));
  }

  int64_t resolve(const Operand &operand, EngineId engine) {
    const Address &address = operand.view.address;
    int64_t indexBytes = evaluate(ScalarOp::Mul, registers_[address.index], sizeOf(operand.type));
    int64_t offset = evaluate(ScalarOp::Add, indexBytes, address.offset);
    int64_t capacity = capacityOf(address);
    Reach reach = reachOf(operand);
    if (offset < -reach.begin || offset > capacity - reach.end)
      fail("out of bounds: an operand at byte {} spans [{}, {}) from there, and {} has {} bytes",
           offset, reach.begin, reach.end, describe(address), capacity);

    int64_t alignment = engine == kMatrixEngine ? chip_.scratchpads[address.memory].alignment
                                                : sizeOf(operand.type);
    if (offset % alignment != 0)
      fail("misaligned: byte {} of {} is not a multiple of {}", offset, describe(address),
           alignment);

    if (address.memory != kDram) {
      int64_t &used = work_.scratchpadBytes[address.memory];
      used = std::max(used, offset + reach.end);
    }
    return offset;
  }

  int64_t capacityOf(const Address &address) const {
    if (address.memory != kDram)
      return chip_.scratchpads[address.memory].bytes;
    if (address.binding >= launch_.bindings.size())
      fail("there is no binding {}: the launch has {}", address.binding, launch_.bindings.size());
    return std::ssize(launch_.bindings[address.binding].bytes);
  }

  std::string describe(const Address &address) const {
    if (address.memory == kDram)
      return fmt::format("binding {}", address.binding);
    return chip_.scratchpads[address.memory].name;
  }

  const Launch &launch_;
  const Program &program_;
  const Chip &chip_;
  uint32_t core_;
  Budget &budget_;
  std::array<int64_t, kRegisterCount> registers_{};
  size_t current_ = 0;
  CoreWork work_;
};

} // namespace

Launch issue(const Program &program, std::span<const Binding> bindings) {
  Launch launch{program, bindings};
  for (const Instruction &instruction : program.instructions())
    launch.operands.push_back(operandsOf(instruction));
  Budget budget;
  for (uint32_t core = 0; core < program.cores(); ++core)
    launch.cores.push_back(ScalarUnit(launch, core, budget).run());
  return launch;
}

} // namespace tenon::sim
