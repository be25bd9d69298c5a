// What is said about a compiled model and its run, to people.
#pragma once

#include "tools/tenon/Statistics.h"

namespace tenon::cli {

/// "1 kernel", "2 kernels".
std::string countOf(size_t count, std::string_view noun);

/// "Conv 'conv1' at net.py:12".
std::string describeNode(const hal::Program::Node &node);

/// A line for each kind of op and reason.
std::vector<std::string> describeFallbacks(std::span<const hal::Fallback> fallbacks);

/// Prints one line of a summary, with the labels in a column.
void printField(std::string_view label, std::string_view text);

/// "12.5 KiB", "97.4 MiB".
std::string formatBytes(uint64_t bytes);

/// Its predicted latency and energy, and its memory.
std::string describeCosts(const hal::Program &program);

/// If there are several variants, prints the one that served, and why each other did not.
void printChoice(const ReadyModel &model);

/// Prints the inputs, the targets, the kernels, and each kind of op that fell back with its reason.
void printCompilation(const CompiledModel &compiled);

/// Prints the cycles, use and energy of each device that counts cycles.
void printCounters(const hal::Program &program, const hal::RunProfile &profile);

} // namespace tenon::cli
