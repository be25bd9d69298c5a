// How the tensors of one call meet a program's ports.
#pragma once

#include "hal/LoadedProgram.h"
#include "hal/Storage.h"

namespace tenon::hal {

struct Wire {
  enum class Kind : uint8_t {
    /// The host copies the elements to or from the arena, or memory that the commands copy.
    Staged,
    /// The commands copy straight from or to the storage's host memory.
    Direct,
    /// The commands use `buffer` instead of the port's range.
    Moved,
    /// The tensor is on the port's device, which copies it before or after the commands.
    Resident,
  };

  Kind kind = Kind::Staged;
  /// These are set if the commands refer to the storage.
  Storage *storage = nullptr;
  uint64_t storageId = 0;
  const Buffer *buffer = nullptr;

  bool operator==(const Wire &) const = default;
};

/// A wire for each port. Calls with equal wirings can replay the same commands.
struct Wiring {
  std::vector<Wire> inputs;
  std::vector<Wire> outputs;

  /// Wires checked tensors, and makes room in the outputs' storage. Once warm, it allocates
  /// nothing.
  Result<> assign(const LoadedProgram &loaded, std::span<const Tensor> givenInputs,
                  std::span<const Tensor> givenOutputs);

  bool operator==(const Wiring &) const = default;
};

} // namespace tenon::hal
