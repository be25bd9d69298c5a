// What is said about a compiled model and its run, to people and as JSON.
#pragma once

#include "tools/tenon/Session.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {

using Json = nlohmann::ordered_json;

/// Indented, with a final newline. Names from a model need not be valid UTF-8.
std::string formatJson(const Json &json);

/// "1 kernel", "2 kernels".
std::string countOf(size_t count, std::string_view noun);

/// Prints one line of a summary, with the labels in a column.
void printField(std::string_view label, std::string_view text);

/// Prints the inputs, the targets, the kernels, and each kind of op that fell back with its reason.
void printCompilation(const CompiledModel &compiled);

/// Prints the cycles of each simulated device.
void printCycles(const hal::Program &program, const hal::RunProfile &profile);

/// The counters of simulated devices are summed by name.
Json makeStatistics(const CompiledModel &compiled, const hal::RunProfile &profile);

} // namespace tenon::cli
