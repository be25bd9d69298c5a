#include "hal/Wiring.h"

#include "hal/Arguments.h"

namespace tenon::hal {
namespace {

/// Copying fewer bytes takes less time than recording commands for another buffer.
constexpr uint64_t kLeastBytesInPlace = 4096;

Wire moveTo(Storage &storage, const Buffer &buffer) {
  return {Wire::Kind::Moved, &storage, storage.id(), &buffer};
}

/// For host memory in which the tensor lies as it does in the port.
Result<Wire> wireHostMemory(const Port &port, const Device &device, Storage &storage) {
  if (port.range.size < kLeastBytesInPlace)
    return Wire();
  const bool isCoherent =
      device.memory().hasFlags(TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT);
  if (!isCoherent)
    return Wire{Wire::Kind::Direct, &storage, storage.id()};
  if (!port.canMove || !device.canImport(storage.host().data()))
    return Wire();
  TENON_TRY_ASSIGN(const Buffer *buffer, storage.importTo(device));
  return moveTo(storage, *buffer);
}

Result<Wire> wireInput(const LoadedProgram &loaded, const Port &port, const Tensor &tensor) {
  const Device &device = loaded.devices[port.range.device];
  const TensorType &layout = loaded.program.inputs[port.tensor].type;
  if (!tensor.storage)
    return Wire();
  const Storage::Resident *resident = tensor.storage->resident();
  if (!resident)
    return tensor.type == layout ? wireHostMemory(port, device, *tensor.storage) : Wire();
  if (resident->device != device)
    return Wire();
  if (port.canMove && resident->layout == layout)
    return moveTo(*tensor.storage, resident->buffer);
  return Wire{Wire::Kind::Resident};
}

/// An output in an input's memory is written only when the run is over.
Result<Wire> wireOutput(const LoadedProgram &loaded, const Port &port, const Tensor &tensor,
                        bool overlapsInput) {
  const Device &device = loaded.devices[port.range.device];
  const Program::Output &output = loaded.program.outputs[port.tensor];
  if (!isOnDevice(tensor)) {
    const bool isDense = tensor.storage && output.extents.empty();
    return isDense && !overlapsInput ? wireHostMemory(port, device, *tensor.storage) : Wire();
  }
  if (!port.canMove || overlapsInput)
    return Wire{Wire::Kind::Resident};
  TENON_TRY(tensor.storage->reserve(device, output.type));
  return moveTo(*tensor.storage, tensor.storage->resident()->buffer);
}

/// The wire for both ports of an update in place, if the caller gave one tensor for the two.
Result<std::optional<Wire>> wireUpdate(const LoadedProgram &loaded, const Port &port,
                                       const Tensor &tensor, std::span<const Tensor> inputs) {
  if (!port.updates)
    return std::nullopt;
  Port updated = loaded.ports.inputs[*port.updates];
  updated.canMove = true;
  const bool isStoredAsWritten =
      isOnDevice(tensor) || loaded.program.outputs[port.tensor].extents.empty();
  if (inputs[updated.tensor].storage != tensor.storage || countOverlaps(tensor, inputs) != 1 ||
      !isStoredAsWritten)
    return std::nullopt;
  TENON_TRY_ASSIGN(const Wire wire, wireInput(loaded, updated, inputs[updated.tensor]));
  return wire.kind == Wire::Kind::Moved ? std::optional(wire) : std::nullopt;
}

} // namespace

Result<> Wiring::assign(const LoadedProgram &loaded, std::span<const Tensor> givenInputs,
                        std::span<const Tensor> givenOutputs) {
  // Growing moves the memory, which an input may share.
  for (size_t index = 0; const Tensor &tensor : givenOutputs) {
    const uint64_t size = loaded.program.outputs[index++].range.size;
    if (tensor.storage && tensor.storage->kind() == Storage::Kind::Host)
      TENON_TRY(tensor.storage->reserve(size));
  }

  inputs.clear();
  for (const Port &port : loaded.ports.inputs) {
    TENON_TRY_ASSIGN(inputs.emplace_back(), wireInput(loaded, port, givenInputs[port.tensor]));
  }
  outputs.assign(loaded.ports.outputs.size(), {});
  for (size_t index = 0; index < givenOutputs.size(); ++index) {
    const Port &port = loaded.ports.outputs[index];
    const Tensor &tensor = givenOutputs[index];
    TENON_TRY_ASSIGN(const std::optional<Wire> update,
                     wireUpdate(loaded, port, tensor, givenInputs));
    if (update) {
      outputs[index] = inputs[*port.updates] = *update;
      continue;
    }
    TENON_TRY_ASSIGN(outputs[index],
                     wireOutput(loaded, port, tensor, countOverlaps(tensor, givenInputs) != 0));
  }
  return {};
}

} // namespace tenon::hal
