#include "sim/Compute.h"
#include "sim/Fail.h"
#include "sim/Launch.h"

#include <algorithm>

namespace tenon::sim {
namespace {

/// A NaN in every float type, so that a stray read shows.
constexpr std::byte kUnwritten{0xFF};

/// The distance in elements from an array's first element to the one at `position`.
int64_t distanceTo(const Extents &position, const Strides &strides) {
  int64_t distance = 0;
  for (size_t dim = 0; dim < kRank; ++dim)
    distance += int64_t{position[dim]} * strides[dim];
  return distance;
}

/// Steps to the next position in row-major order.
void increment(Extents &position, const Extents &extents) {
  for (size_t dim = kRank; dim-- > 0;) {
    if (++position[dim] < extents[dim])
      return;
    position[dim] = 0;
  }
}

/// Runs a core's tasks whole, one at a time. Without races, any order that respects the waits
/// gives the same values.
class Executor {
public:
  Executor(const Launch &launch, bool isChecked)
      : launch_(launch), isChecked_(isChecked), storage_(launch.program.chip().scratchpads.size()),
        scratchpads_(storage_.size()) {}

  void run(size_t core) {
    work_ = &launch_.cores[core];
    for (size_t memory = 0; memory < storage_.size(); ++memory) {
      scratchpads_[memory] = storage_[memory].allocate<std::byte>(work_->scratchpadBytes[memory]);
      if (!isChecked_)
        std::ranges::fill(scratchpads_[memory], kUnwritten);
    }
    work_->forEachTaskInOrder([&](const Task &task) {
      try {
        run(task);
      } catch (const Error &error) {
        fail("core {}, {}: {}", core, launch_.program.describe(task.instruction), error.what());
      }
    });
  }

private:
  using Arrays = std::span<const Array>;

  void run(const Task &task) {
    const Decoded &decoded = launch_.decoded[task.instruction];
    std::array<Array, kMaxOperands> storage;
    std::span<Array> arrays(storage.data(), decoded.operands.size());
    for (size_t index = 0; index < arrays.size(); ++index) {
      const auto &[extents, view] = decoded.operands[index];
      bool isTable = index == kSource && decoded.as<Gather>();
      int64_t offset = isTable ? 0 : work_->offsets[task.firstOffset + index];
      arrays[index] = {view.type, extents, view.strides, memoryOf(view.address) + offset};
    }
    std::visit([&](const auto &instruction) { apply(instruction, task, arrays); },
               *decoded.instruction);
  }

  std::byte *memoryOf(const Address &address) const {
    return address.memory == kDram ? launch_.bindings[address.binding].bytes.data()
                                   : scratchpads_[address.memory].data();
  }

  void apply(const Copy &, const Task &, Arrays arrays) { copy(arrays[kResult], arrays[kSource]); }

  void apply(const Fill &instruction, const Task &, Arrays arrays) {
    fill(arrays[kResult], instruction.bits);
  }

  void apply(const Pad &pad, const Task &task, Arrays arrays) {
    const Box &box = work_->boxes[task.number];
    Array result = arrays[kResult];
    Array source = arrays[kSource];
    if (box.extents != result.extents)
      fill(result, pad.bits);
    if (elementCount(box.extents) == 0)
      return;
    result.data += distanceTo(box.first, result.strides) * sizeOf(result.type);
    result.extents = source.extents = box.extents;
    copy(result, source);
  }

  /// The source's array starts at its memory, since its own first element may lie outside it.
  void apply(const Gather &gather, const Task &task, Arrays arrays) {
    const Array &source = arrays[kSource];
    int64_t size = sizeOf(source.type);
    __int128 first = work_->offsets[task.firstOffset + kSource];
    Array gathered = workspace_[kResult].packed.allocateLike(source);
    std::byte *next = gathered.data;
    Extents position{};
    for (int64_t index : load<int64_t>(arrays.back(), workspace_.back())) {
      __int128 elements = __int128{index} * gather.stride + distanceTo(position, source.strides);
      __int128 offset = first + std::clamp<__int128>(elements, INT64_MIN, INT64_MAX) * size;
      if (offset < gather.tableOffset || offset + size > gather.tableOffset + gather.tableBytes)
        fail("out of bounds: the index {} leads outside its table of {} bytes", index,
             gather.tableBytes);
      next = std::copy_n(source.data + static_cast<int64_t>(offset), size, next);
      increment(position, source.extents);
    }
    copy(arrays[kResult], gathered);
  }

  void apply(const auto &instruction, const Task &, Arrays arrays) {
    if constexpr (requires { compute(instruction, arrays, workspace_); })
      compute(instruction, arrays, workspace_);
  }

  const Launch &launch_;
  bool isChecked_;
  const CoreWork *work_ = nullptr;
  std::vector<Buffer> storage_;
  std::vector<std::span<std::byte>> scratchpads_;
  Workspace workspace_;
};

} // namespace

void execute(const Launch &launch, const Options &options) {
  forEachCore(launch, options.threads, [&] {
    auto executor = std::make_shared<Executor>(launch, options.checks);
    return [executor](size_t core) { executor->run(core); };
  });
}

} // namespace tenon::sim
