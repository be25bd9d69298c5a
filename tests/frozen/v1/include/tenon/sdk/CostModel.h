// What work costs on a machine. <tenon/abi/cost.h> describes each kind of work.
#pragma once

#include <tenon/abi/cost.h>
#include <tenon/sdk/Machine.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace tenon::sdk {

struct Cost {
  double nanoseconds = 0;
  std::optional<double> joules = std::nullopt;
  /// The last part of `nanoseconds`, in which the engine already works on its next instruction.
  double latencyNs = 0;
};

/// A roofline drawn from the machine description. Override what you know better.
class CostModel {
public:
  explicit CostModel(Machine machine) : machine_(std::move(machine)) {}
  virtual ~CostModel() = default;

  const Machine &machine() const { return machine_; }

  /// The slower of computing at peak rate on all cores, and moving the bytes once.
  virtual Cost groupCost(const TenonGroupWork &work) const {
    const double operations = weigh(work.simple_operations, work.slow_operations);
    const double compute = double(work.macs) / peakRate(TENON_ENGINE_MATRIX, work.type) +
                           operations / peakRate(TENON_ENGINE_VECTOR, work.type);
    const double traffic = double(work.bytes) / machine_.memories.at(0).bytesPerNs;
    return atFullPower(std::max(compute / machine_.cores, traffic));
  }

  /// The tile, padded to whole steps of the engine's intrinsic, at that intrinsic's rate.
  virtual Cost tileCost(const TenonTileWork &work) const {
    const Intrinsic &step = intrinsicFor(machine_.engines.at(work.engine), work.type);
    const double padded = pad(work.m, step.m) * pad(work.n, step.n) * pad(work.k, step.k);
    const double each =
        work.kind == TENON_TILE_MAP ? weigh(work.simple_operations, work.slow_operations) : 1;
    return {padded * each / step.operationsPerNs};
  }

  /// Both latencies, then the bytes at the rate of the slower memory.
  virtual Cost copyCost(const TenonCopyWork &work) const {
    const double latency = machine_.memories.at(work.from_memory).latencyNs +
                           machine_.memories.at(work.to_memory).latencyNs;
    const double rate =
        std::min(bandwidth(work.from_memory, work.cores), bandwidth(work.to_memory, work.cores));
    return {latency + double(work.bytes) / rate};
  }

  virtual Cost launchCost() const { return atFullPower(1000); }

  /// One core's copy on the host. Any other device is taken to be behind a link like PCIe 3.
  virtual Cost transferCost(const TenonTransferWork &work) const {
    constexpr double kLinkLatencyNs = 10'000;
    constexpr double kLinkBytesPerNs = 12;
    const auto bytes = double(work.bytes);
    if (machine_.kind == TENON_DEVICE_HOST)
      return atFullPower(bytes / bandwidth(0, machine_.cores));
    return atFullPower(kLinkLatencyNs + bytes / std::min(kLinkBytesPerNs, bandwidth(0, 1)));
  }

  /// What the whole device draws while it works. With it, the costs above have joules.
  virtual std::optional<double> watts() const { return std::nullopt; }

protected:
  Cost atFullPower(double nanoseconds) const {
    const std::optional<double> power = watts();
    return {nanoseconds, power ? std::optional(*power * nanoseconds * 1e-9) : std::nullopt};
  }

  /// The bytes per nanosecond that one core gets, when `cores` of them use such a memory.
  double bandwidth(std::uint32_t memory, std::uint32_t cores) const {
    const std::uint32_t sharers = memory == 0 ? std::max(cores, 1U) : 1;
    return machine_.memories.at(memory).bytesPerNs / sharers;
  }

  /// The engine's intrinsic for `type`. Types without one are taken to cost what its first does.
  static const Intrinsic &intrinsicFor(const Engine &engine, TenonElementType type) {
    if (const Intrinsic *intrinsic = engine.findIntrinsic(type))
      return *intrinsic;
    if (engine.intrinsics.empty())
      throw Error(TENON_ERROR_INVALID_ARGUMENT,
                  "the engine '" + engine.name + "' has no intrinsic to take a cost from");
    return engine.intrinsics.front();
  }

  /// A count of simple operations that takes as long as this mix.
  static double weigh(std::uint64_t simple, std::uint64_t slow) {
    constexpr double kSlowOperationWeight = 10;
    return double(simple) + kSlowOperationWeight * double(slow);
  }

private:
  static double pad(std::uint64_t size, std::uint64_t step) {
    const std::uint64_t steps = (size + step - 1) / step;
    return double(steps * step);
  }

  /// Operations per nanosecond on one core. Without a matrix engine the vector engine multiplies,
  /// and without either, a core is taken to do one operation a nanosecond.
  double peakRate(TenonEngineKind kind, TenonElementType type) const {
    const Engine *engine = machine_.findEngine(kind);
    if (!engine)
      engine = machine_.findEngine(TENON_ENGINE_VECTOR);
    return engine ? intrinsicFor(*engine, type).operationsPerNs : 1;
  }

  Machine machine_;
};

} // namespace tenon::sdk
