// A model as placement sees it: what each node and each copy would cost on each device.
#pragma once

#include "hal/Cost.h"

#include <vector>

namespace tenon {

struct Price {
  double nanoseconds = 0;
  /// 0 if unknown.
  double joules = 0;

  static Price of(const hal::Cost &cost) { return {cost.nanoseconds, cost.joules.value_or(0)}; }
  double in(hal::Objective objective) const {
    return objective == hal::Objective::Latency ? nanoseconds : joules;
  }
  Price &operator+=(const Price &other) {
    nanoseconds += other.nanoseconds;
    joules += other.joules;
    return *this;
  }
};

struct Workload {
  /// When a node needs no kernel of its own.
  enum class Fusion : uint8_t {
    Never,
    /// If one of its producers is on its device, and is no mere change of layout.
    AfterProducer,
    /// If all of its readers are. Otherwise it is a change of layout that must be carried out.
    IntoReaders,
  };

  /// A node on one device.
  struct Option {
    /// As a kernel of its own, and as a part of a neighbour's.
    Price alone;
    Price fused;
    /// Whether it can share a kernel at all.
    bool canFuse = false;
    /// If set, the device takes it when, and only when, it takes that later node.
    std::optional<unsigned> absorber;
  };

  struct Node {
    /// Indices of tensors.
    std::vector<unsigned> inputs;
    std::vector<unsigned> outputs;
    Fusion fusion = Fusion::Never;
    /// For each device; nothing where it cannot go. There is at least one.
    std::vector<std::optional<Option>> options;
  };

  /// Constants are everywhere, and so are not among these.
  struct Tensor {
    /// Unset for an input of the model.
    std::optional<unsigned> producer;
    std::vector<unsigned> readers;
    bool isOutput = false;
    /// For each device: from and to another, or the caller.
    std::vector<Price> uploads;
    std::vector<Price> downloads;
  };

  unsigned deviceCount = 0;
  /// For each device: whether it works in the caller's memory, so that inputs and outputs are free.
  std::vector<bool> worksInPlace;
  /// In program order.
  std::vector<Node> nodes;
  std::vector<Tensor> tensors;
};

/// The device of each node.
using Placement = std::vector<unsigned>;

/// Predicts runs as the executor carries them out: each device does its work in order, a tensor is
/// downloaded as soon as it is there, and it is uploaded just before it is read.
class Predictor {
public:
  struct Prediction {
    /// From the inputs on the host to the outputs there.
    Price run;
    /// The devices' working times, added up.
    double busyNanoseconds = 0;
  };

  explicit Predictor(const Workload &workload);

  /// Makes absorbed nodes follow their absorbers. Returns false if that leaves one nowhere to go.
  bool settle(Placement &placement) const;

  /// These need a settled placement that has an option for each node.
  Prediction predict(const Placement &placement);
  Price priceOf(unsigned index, const Placement &placement) const;

private:
  /// Stands for a tensor that is on the device already, or does not go there.
  static constexpr double kNoUpload = -1;

  void spend(unsigned device, const Price &price);
  void send(unsigned tensor, unsigned from, const Placement &placement);

  const Workload &workload_;
  /// The nodes that some device absorbs, from the last.
  std::vector<unsigned> absorbable_;
  /// These are scratch space for one prediction.
  Prediction prediction_;
  std::vector<double> clocks_;
  /// For each tensor and device, when the upload can start.
  std::vector<double> uploadTimes_;
};

/// The cheapest placement that a bounded search finds. It is never predicted to lose to one that
/// gives a single device all that it can take. The same workload gives the same placement.
Placement searchPlacement(const Workload &workload, hal::Objective objective);

} // namespace tenon
