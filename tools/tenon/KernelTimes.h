// Where the time of a run goes, by kernel.
#pragma once

#include "tools/tenon/Statistics.h"

namespace tenon::cli {

/// All the launches of one kernel in a run.
struct KernelTime {
  /// The first of them.
  const hal::Program::Launch *launch = nullptr;
  uint64_t launches = 0;
  uint64_t macs = 0;
  double nanoseconds = 0;
  double predictedNanoseconds = 0;
};

double medianOf(std::vector<double> samples);

/// The slowest first. Each launch counts with its median over the `runs`.
std::vector<KernelTime> timeKernels(const hal::Program &program,
                                    std::span<const hal::RunProfile> runs);

Json toJson(std::span<const KernelTime> kernels);
void printKernelTimes(std::span<const KernelTime> kernels);

} // namespace tenon::cli
