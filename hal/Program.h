// A compiled model: what the compiler produces, an artifact stores and the executor replays.
#pragma once

#include "hal/Cost.h"
#include "hal/Result.h"
#include "hal/Tensor.h"

#include <tenon/sdk/Machine.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace tenon::hal {

/// "NAME", or "NAME:variant" if the machine has a variant.
std::string targetName(std::string_view plugin, const sdk::Machine &machine);

struct Program {
  struct Device {
    std::string plugin;
    std::string pluginVersion;
    sdk::Machine machine;
    /// The size of the one buffer that holds this device's inputs, outputs and intermediates.
    uint64_t arenaSize = 0;
    /// The least time that the device's MACs and compulsory traffic could take; 0 without a clock.
    uint64_t rooflineCycles = 0;

    /// That of the target which it was compiled for.
    std::string name() const { return targetName(plugin, machine); }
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

    bool overlaps(const Range &other) const {
      return device == other.device && constant == other.constant &&
             std::max(offset, other.offset) < std::min(offset + size, other.offset + other.size);
    }
    bool contains(const Range &other) const {
      return overlaps(other) && offset <= other.offset &&
             other.offset + other.size <= offset + size;
    }
    bool operator==(const Range &) const = default;
  };

  /// A node of the model that the program was compiled from.
  struct Node {
    std::string name;
    std::string op;
    /// Such as "net.py:12"; empty unless the exporter recorded it.
    std::string source;

    auto operator<=>(const Node &) const = default;
  };

  struct Launch {
    uint32_t executable = 0;
    std::vector<Range> inputs;
    /// One that is also an input is updated in place.
    std::vector<Range> outputs;
    /// The nodes that it computes, wholly or in part.
    std::vector<Node> nodes;
    /// What the plugin's cost model expects it to take; 0 if it was not asked.
    uint64_t predictedCycles = 0;
    Cost predicted;
    /// The multiply-accumulates of its products, at the bounds.
    uint64_t macs = 0;
  };

  /// A copy, between devices or within one.
  struct Transfer {
    Range from;
    Range to;
  };

  /// Goes on at step `target`, or ends the run if that is the number of steps.
  struct Jump {
    uint32_t target = 0;
  };

  /// Like a jump, but only if the bool at `condition` is false.
  struct Branch {
    Range condition;
    uint32_t target = 0;
  };

  /// Fails the run if the bool at `condition` is false.
  struct Check {
    Range condition;
    std::string message;
  };

  using Step = std::variant<Launch, Transfer, Jump, Branch, Check>;

  /// A size that the inputs of each run decide.
  struct Symbol {
    int64_t least = 0;
    /// Where to put it, as an int64, before each run: once for each device that reads it.
    std::vector<Range> ranges;
  };

  /// A dimension of an input whose size is a symbol.
  struct BoundedAxis {
    uint32_t axis = 0;
    uint32_t symbol = 0;
  };

  /// A dimension of an output whose size a run leaves, as an int64, at `range`.
  struct Extent {
    uint32_t axis = 0;
    Range range;
  };

  struct Input {
    std::string name;
    /// As it is stored: a bounded dimension has its bound.
    TensorType type;
    /// Where to put it before each run: once for each device that reads it.
    std::vector<Range> ranges;
    /// Set if its value decided a shape. The program is wrong for any other value.
    std::optional<std::vector<std::byte>> requiredValue;
    std::vector<BoundedAxis> boundedAxes;
  };

  struct Output {
    std::string name;
    /// As it is stored: a bounded dimension has its bound.
    TensorType type;
    Range range;
    std::vector<Extent> extents;
  };

  /// Why a requested target did not get a node, or a part of it.
  struct Refusal {
    Node node;
    std::string target;
    /// The plugin's own, or the pin or the cost that decided.
    std::string reason;
    /// Whether the node went to the host for want of a requested target.
    bool isFallback = false;

    bool operator==(const Refusal &) const = default;
  };

  /// The names of the targets that it was compiled for. It need not use them all, and may use a
  /// fallback too.
  std::vector<std::string> targets;
  std::vector<Device> devices;
  std::vector<Executable> executables;
  std::vector<Constant> constants;
  std::vector<Symbol> symbols;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// A run starts at the first. Ranges of an arena are reused.
  std::vector<Step> steps;
  /// The model's, in its order. One that was folded or is a view has no launch.
  std::vector<Node> nodes;
  std::vector<Refusal> refusals;
  /// Of a run in which each step runs once, at the bounds, from host memory to host memory.
  Cost predicted;

  /// Keeps the bytes of `executables` and `constants` alive.
  std::shared_ptr<const void> storage;

  uint32_t deviceIndexOf(const Launch &launch) const {
    return executables[launch.executable].device;
  }
  const Device &deviceOf(const Launch &launch) const { return devices[deviceIndexOf(launch)]; }
};

inline bool overlapsAny(const Program::Range &range, std::span<const Program::Range> others) {
  return std::ranges::any_of(others, [&](const auto &other) { return range.overlaps(other); });
}

/// The step that a jump or a branch may go to; null for any other step.
uint32_t *targetOf(Program::Step &step);
const uint32_t *targetOf(const Program::Step &step);

/// A node that went to the host, with the reasons of all the requested targets.
struct Fallback {
  Program::Node node;
  std::string reason;
};

std::vector<Fallback> fallbacksOf(const Program &program);

/// What it takes to run a device's code: "acme 1.2, Acme X1; isa=v2".
std::string describeNeeds(const Program::Device &device);

/// On all of its devices.
uint64_t arenaBytes(const Program &program);
uint64_t constantBytes(const Program &program);

/// Checks that every index, range and jump is in bounds, that a launch stays on one device and
/// writes no constant, that ranges have the sizes of their types, that costs are finite, and that
/// an input decides each symbol.
Result<> verify(const Program &program);

} // namespace tenon::hal
