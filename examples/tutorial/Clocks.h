// Times a stream with the simulator's engines. Each unit works in order, beside the others.
#pragma once

#include "Convolution.h"
#include "Lookup.h"
#include "MatMul.h"
#include "Stream.h"
#include "Vector.h"

#include <tenon/sdk/Profile.h>
#include <tenon/sim/Timing.h>

#include <deque>

namespace chip {

namespace sim = tenon::sim;

class Clocks {
public:
  explicit Clocks(const std::vector<Instruction> &stream) {
    for (const Instruction &instruction : stream)
      advance(instruction);
  }

  /// The clock is 1 GHz.
  void report(sdk::LaunchRecord &record) const {
    record.durationNs = static_cast<double>(end_);
    record.counters = counters_;
    record.counters["cycles"] = end_;
  }

private:
  void advance(const Instruction &instruction) {
    if (instruction.opcode == matmul::kOpcode) {
      const auto fields = instruction.fields<matmul::Fields>();
      multiply({sim::Type::Fp32, fields.rows, fields.columns, fields.depth});
    } else if (instruction.opcode == convolution::kOpcode) {
      const auto fields = instruction.fields<convolution::Fields>();
      multiply({sim::Type::Int8, fields.images * fields.rows * fields.columns, fields.filters,
                fields.terms()});
    } else if (instruction.opcode == lookup::kOpcode) {
      occupy("lookup", sim::vectorCycles(lanes_, {instruction.fields<lookup::Fields>().elements,
                                                  sim::Type::Int8, true}));
    } else if (instruction.opcode == vector::kOpcode) {
      advance(instruction.fields<vector::Fields>());
    } else if (instruction.opcode == stream::kBarrier) {
      barrier_ = end_;
    }
  }

  void advance(const vector::Fields &fields) {
    const std::string unit = fields.engine == vector::Dma ? "dma" : "vector";
    std::deque<int64_t> &event = events_[fields.value];
    if (fields.operation == vector::Signal) {
      event.push_back(clocks_[unit]);
    } else if (fields.operation == vector::Wait) {
      clocks_[unit] = std::max(clocks_[unit], event.at(0));
      event.pop_front();
    } else if (fields.engine == vector::Dma) {
      occupy(unit, sim::dmaCycles(dma_, fields.elements() * fields.elementBytes));
    } else {
      occupy(unit, sim::vectorCycles(lanes_, {fields.elements(), sim::Type::Int8, false}));
    }
  }

  void multiply(const sim::ProductShape &product) {
    const sim::Timing timing = sim::matmulTiming(array_, product);
    occupy("array", timing.busy + timing.latency);
    counters_["macs"] += product.m * product.n * product.k;
  }

  void occupy(const std::string &unit, int64_t cycles) {
    clocks_[unit] = std::max(clocks_[unit], barrier_) + cycles;
    end_ = std::max(end_, clocks_[unit]);
    counters_["busy." + unit] += cycles;
  }

  sim::MatrixEngine array_{.dataflow = sim::Dataflow::WeightStationary,
                           .rows = 8,
                           .columns = convolution::kLanes,
                           .rates = {{sim::Type::Int8, {1, 1}}, {sim::Type::Fp32, {1, 32}}}};
  sim::VectorEngine lanes_{
      .bytesPerCycle = vector::kLanes, .leastElementBytes = 1, .slowFactor = 4};
  sim::DmaEngine dma_{.setupCycles = vector::kDmaSetupCycles, .bytesPerCycle = 8};

  /// When each unit is next free, when the last barrier opened, and when all is done.
  std::map<std::string, int64_t> clocks_;
  int64_t barrier_ = 0;
  int64_t end_ = 0;
  /// The times of the signals that no wait has taken yet.
  std::map<int64_t, std::deque<int64_t>> events_;
  sdk::Counters counters_;
};

} // namespace chip
