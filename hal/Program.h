// A compiled model: what the compiler produces, an artifact stores and the executor replays.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

#include <tenon/sdk/Machine.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace tenon::hal {

struct Program {
  struct Device {
    std::string plugin;
    std::string pluginVersion;
    sdk::Machine machine;
    /// The size of the one buffer that holds this device's inputs, outputs and intermediates.
    uint64_t arenaSize = 0;
    /// The least time that the device's MACs and compulsory traffic could take; 0 without a clock.
    uint64_t rooflineCycles = 0;
  };

  struct Executable {
    uint32_t device = 0;
    std::span<const std::byte> binary;
  };

  /// Bytes that a device needs before the first run. Devices may share the same bytes.
  struct Constant {
    uint32_t device = 0;
    std::span<const std::byte> data;
  };

  /// Bytes of one device: part of its arena or, if `constant` is set, of that constant.
  struct Range {
    uint32_t device = 0;
    std::optional<uint32_t> constant;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  struct Launch {
    uint32_t executable = 0;
    std::vector<Range> inputs;
    std::vector<Range> outputs;
  };

  /// A copy from one device to another.
  struct Transfer {
    Range from;
    Range to;
  };

  using Step = std::variant<Launch, Transfer>;

  struct Input {
    std::string name;
    TensorType type;
    /// Where to put it before each run: once for each device that reads it.
    std::vector<Range> ranges;
    /// Set if its value decided a shape. The program is wrong for any other value.
    std::optional<std::vector<std::byte>> requiredValue;
  };

  struct Output {
    std::string name;
    TensorType type;
    Range range;
  };

  /// A node of the model that the requested target declined.
  struct Fallback {
    std::string node;
    std::string op;
    std::string reason;
  };

  std::vector<Device> devices;
  std::vector<Executable> executables;
  std::vector<Constant> constants;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// They take effect in this order. Ranges of an arena are reused, those of inputs included.
  std::vector<Step> steps;
  std::vector<Fallback> fallbacks;

  /// Keeps the bytes of `executables` and `constants` alive.
  std::shared_ptr<const void> storage;
};

/// Checks that every index and range is in bounds, that a launch stays on one device and writes no
/// constant, and that inputs and outputs have the sizes of their types.
Result<> verify(const Program &program);

} // namespace tenon::hal
