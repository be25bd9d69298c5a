#include "hal/Executor.h"

#include "hal/Arguments.h"
#include "hal/Recording.h"
#include "hal/Stretches.h"

#include <cstring>

namespace tenon::hal {
namespace {

/// Enough for a caller that takes turns among a few sets of buffers.
constexpr size_t kMostRecordings = 8;

/// A recording, for as long as the storage of its wiring stays where it is. No call can have the
/// same wiring after that.
class Replay {
public:
  Replay(Wiring wiring, Recording recording) : wiring_(std::move(wiring)) {
    auto owned = std::make_shared<Recording>(std::move(recording));
    recording_ = owned.get();
    lease_ = std::make_shared<Lease>(std::move(owned));
    for (const std::vector<Wire> *wires : {&wiring_.inputs, &wiring_.outputs})
      for (const Wire &wire : *wires)
        if (wire.storage)
          wire.storage->add(lease_);
  }
  Replay(const Replay &) = delete;
  Replay &operator=(const Replay &) = delete;
  ~Replay() { lease_->end(); }

  const Wiring &wiring() const { return wiring_; }
  Recording &recording() const { return *recording_; }

private:
  Wiring wiring_;
  Recording *recording_;
  std::shared_ptr<Lease> lease_;
};

Result<> readType(const Program::Output &output, const Recording::Outlet &outlet,
                  TensorType &type) {
  type = output.type;
  for (size_t index = 0; index < output.extents.size(); ++index) {
    const uint32_t axis = output.extents[index].axis;
    int64_t size = 0;
    std::memcpy(&size, outlet.extents[index], sizeof(size));
    if (size < 0 || size > output.type.shape[axis])
      return fail("dimension {} of output '{}' came out as {}, but its bound is {}", axis,
                  output.name, size, output.type.shape[axis]);
    type.shape[axis] = size;
  }
  return {};
}

Result<> readStaged(const Program::Output &output, const std::byte *staged, Tensor &tensor) {
  if (!tensor.storage) {
    tensor.data.reserve(output.range.size);
    tensor.data.resize(tensor.type.byteSize());
  } else if (!tensor.storage->holds(tensor.type)) {
    return fail("output '{}' came out as {} and takes {} bytes, but its buffer has {}", output.name,
                tensor.type.str(), tensor.type.byteSize(), tensor.storage->host().size());
  }
  std::byte *elements = tensor.storage ? tensor.storage->host().data() : tensor.data.data();
  copyOnHost(tensor.type, staged, output.type.shape, elements, tensor.type.shape);
  return {};
}

Result<> runBlocks(Recording &recording, std::vector<const Block *> *path) {
  for (size_t block = 0; block < recording.blocks.size();) {
    if (path)
      path->push_back(&recording.blocks[block]);
    TENON_TRY(recording.blocks[block].run());
    const Recording::Exit &exit = recording.exits[block];
    if (exit.condition && *exit.condition != std::byte{0})
      ++block;
    else if (exit.failure)
      return fail("{}", *exit.failure);
    else
      block = exit.target;
  }
  return {};
}

} // namespace

class Executor::Plan {
public:
  Plan(std::shared_ptr<const LoadedProgram> loaded, std::vector<Arena> arenas)
      : loaded_(std::move(loaded)), program_(loaded_->program), arenas_(std::move(arenas)) {}

  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs, RunProfile *profile) {
    outputs.resize(loaded_->hasValues ? program_.outputs.size() : 0);
    TENON_TRY(checkInputs(program_, inputs));
    TENON_TRY(checkOutputs(program_, outputs));
    TENON_TRY(wiring_.assign(*loaded_, inputs, outputs));
    TENON_TRY_ASSIGN(Recording * recording, findRecording());
    TENON_TRY(writeInputs(*recording, inputs));
    if (Result<> outcome = replay(*recording, profile); !outcome) {
      // A semaphore that has failed stays failed.
      replays_.pop_front();
      return outcome;
    }
    TENON_TRY(readOutputs(*recording, outputs));
    // This may move an input's storage, and so end the recording.
    return keepOutputsOnDevices(outputs);
  }

private:
  /// Leaves it at the front.
  Result<Recording *> findRecording() {
    if (const auto found = std::ranges::find(replays_, wiring_, &Replay::wiring);
        found != replays_.end()) {
      replays_.splice(replays_.begin(), replays_, found);
      return &found->recording();
    }
    if (replays_.size() == kMostRecordings)
      replays_.pop_back();
    TENON_TRY_ASSIGN(Recording recording, record(*loaded_, arenas_, wiring_));
    return &replays_.emplace_front(wiring_, std::move(recording)).recording();
  }

  Result<> writeInputs(const Recording &recording, std::span<const Tensor> inputs) const {
    for (size_t index = 0; index < recording.inlets.size(); ++index) {
      const Port &port = loaded_->ports.inputs[index];
      const Tensor &tensor = inputs[port.tensor];
      const Shape &bounds = program_.inputs[port.tensor].type.shape;
      if (recording.inlets[index])
        TENON_TRY(copyElements(tensor, recording.inlets[index], bounds));
      if (wiring_.inputs[index].kind != Wire::Kind::Resident)
        continue;
      const Storage::Resident &from = *tensor.storage->resident();
      TENON_TRY(copyOnDevice(from.device, tensor.type, from.buffer.range(0, from.capacity),
                             from.layout.shape, locate(*loaded_, arenas_, port.range), bounds));
    }
    for (uint32_t symbol = 0; symbol < program_.symbols.size(); ++symbol) {
      const int64_t size = symbolValue(program_, inputs, symbol);
      for (std::byte *inlet : recording.symbols[symbol])
        std::memcpy(inlet, &size, sizeof(size));
    }
    return {};
  }

  Result<> replay(Recording &recording, RunProfile *profile) const {
    if (!profile)
      return runBlocks(recording, nullptr);
    // This drops what earlier runs have left.
    TENON_TRY(takeProfile(loaded_->devices, {}));
    std::vector<const Block *> path;
    TENON_TRY(runBlocks(recording, &path));
    TENON_TRY_ASSIGN(*profile, takeProfile(loaded_->devices, path));
    return {};
  }

  Result<> readOutputs(const Recording &recording, std::span<Tensor> outputs) const {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Program::Output &output = program_.outputs[index];
      TENON_TRY(readType(output, recording.outlets[index], outputs[index].type));
      if (wiring_.outputs[index].kind == Wire::Kind::Staged)
        TENON_TRY(readStaged(output, recording.outlets[index].data, outputs[index]));
    }
    return {};
  }

  Result<> keepOutputsOnDevices(std::span<const Tensor> outputs) const {
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (wiring_.outputs[index].kind != Wire::Kind::Resident)
        continue;
      const Program::Output &output = program_.outputs[index];
      Storage &storage = *outputs[index].storage;
      TENON_TRY(storage.reserve(loaded_->devices[output.range.device], output.type));
      const Storage::Resident &to = *storage.resident();
      TENON_TRY(copyOnDevice(to.device, outputs[index].type,
                             locate(*loaded_, arenas_, output.range), output.type.shape,
                             to.buffer.range(0, to.capacity), output.type.shape));
    }
    return {};
  }

  // Each member may point into those above it, and so is destroyed before them.
  std::shared_ptr<const LoadedProgram> loaded_;
  const Program &program_;
  std::vector<Arena> arenas_;
  /// The most recently used first.
  std::list<Replay> replays_;
  /// That of the current call.
  Wiring wiring_;
};

Executor::Executor(std::unique_ptr<Plan> plan) : plan_(std::move(plan)) {}
Executor::Executor(Executor &&) noexcept = default;
Executor &Executor::operator=(Executor &&) noexcept = default;
Executor::~Executor() = default;

Result<Executor> Executor::create(std::shared_ptr<const LoadedProgram> loaded) {
  std::vector<Arena> arenas;
  for (const Program::Device &device : loaded->program.devices) {
    TENON_TRY_ASSIGN(Arena arena,
                     withContext(Arena::allocate(loaded->devices[arenas.size()], device.arenaSize),
                                 "cannot run on '{}'", device.name()));
    arenas.push_back(std::move(arena));
  }
  return Executor(std::make_unique<Plan>(std::move(loaded), std::move(arenas)));
}

Result<Executor> Executor::create(Program program, const Registry &registry,
                                  const sdk::DeviceOptions &options) {
  DevicePool pool(registry, options);
  TENON_TRY_ASSIGN(auto loaded, LoadedProgram::load(std::move(program), pool));
  return create(std::move(loaded));
}

Result<> Executor::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
                       RunProfile *profile) {
  return plan_->run(inputs, outputs, profile);
}

} // namespace tenon::hal
