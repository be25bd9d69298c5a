// What is said about a compiled model and its run, as JSON.
#pragma once

#include "tools/tenon/Session.h"

#include <nlohmann/json.hpp>

#include <map>

namespace tenon::cli {

using Json = nlohmann::ordered_json;

/// Indented, with a final newline. Names from a model need not be valid UTF-8.
std::string formatJson(const Json &json);

size_t countLaunches(const hal::Program &program);
std::vector<std::string> targetNames(const hal::Program &program);
Json toJson(const hal::Program::Node &node);
/// The nodes that it computes.
Json describeNodes(const hal::Program::Launch &launch);

/// The share of the cycles for which each resource was busy.
std::map<std::string, double> useOf(const sdk::Counters &counters);

/// The counters of all devices together, with `roofline_cycles` for those that count cycles.
sdk::Counters totalCounters(const hal::Program &program, const hal::RunProfile &profile);

Json makeStatistics(const CompiledModel &compiled, size_t variant, const hal::RunProfile &profile);

/// A launch that was recorded, summed over the times that it ran.
struct Layer {
  uint32_t device = 0;
  uint64_t runs = 0;
  double nanoseconds = 0;
  sdk::Counters counters;
};

/// By their steps.
std::map<uint32_t, Layer> layersOf(const hal::RunProfile &profile);

/// An entry for each launch of the program that was recorded, summed over the times that it ran.
Json describeLayers(const hal::Program &program, const hal::RunProfile &profile);

} // namespace tenon::cli
