#include "tools/tenon/KernelTimes.h"

#include "tools/tenon/Summary.h"

#include <algorithm>

namespace tenon::cli {
namespace {

std::string describeWork(const hal::Program::Launch &launch) {
  if (launch.nodes.empty())
    return "";
  const size_t others = launch.nodes.size() - 1;
  return describeNode({launch.nodes.front().name, launch.nodes.front().op}) +
         (others == 0 ? "" : fmt::format(" and {} more", others));
}

} // namespace

double medianOf(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::vector<KernelTime> timeKernels(const hal::Program &program,
                                    std::span<const hal::RunProfile> runs) {
  std::map<uint32_t, std::vector<double>> samples;
  for (const hal::RunProfile &run : runs)
    for (const auto &[step, layer] : layersOf(run))
      samples[step].push_back(layer.nanoseconds);

  std::vector<KernelTime> kernels(program.executables.size());
  for (const auto &[step, layer] : layersOf(runs.front())) {
    const auto &launch = std::get<hal::Program::Launch>(program.steps[step]);
    KernelTime &kernel = kernels[launch.executable];
    kernel.launch = kernel.launch ? kernel.launch : &launch;
    kernel.launches += layer.runs;
    kernel.macs += layer.runs * launch.macs;
    kernel.nanoseconds += medianOf(samples[step]);
    kernel.predictedNanoseconds += static_cast<double>(layer.runs) * launch.predicted.nanoseconds;
  }
  std::erase_if(kernels, [](const KernelTime &kernel) { return !kernel.launch; });
  std::ranges::sort(kernels, std::greater(), &KernelTime::nanoseconds);
  return kernels;
}

Json toJson(std::span<const KernelTime> kernels) {
  Json json = Json::array();
  for (const KernelTime &kernel : kernels)
    json.push_back({{"kernel", kernel.launch->executable},
                    {"nodes", describeNodes(*kernel.launch)},
                    {"launches", kernel.launches},
                    {"macs", kernel.macs},
                    {"time_ns", kernel.nanoseconds},
                    {"predicted_ns", kernel.predictedNanoseconds}});
  return json;
}

void printKernelTimes(std::span<const KernelTime> kernels) {
  double total = 0;
  for (const KernelTime &kernel : kernels)
    total += kernel.nanoseconds;
  fmt::print("\nkernel  launches        ms  share  MACs/ns  first launch\n");
  for (const KernelTime &kernel : kernels)
    fmt::print("{:>6}{:>10}{:>10.3f}{:>6.1f}%{:>9.1f}  {}\n", kernel.launch->executable,
               kernel.launches, kernel.nanoseconds / 1e6,
               100 * kernel.nanoseconds / std::max(total, 1.0),
               static_cast<double>(kernel.macs) / std::max(kernel.nanoseconds, 1.0),
               describeWork(*kernel.launch));
}

} // namespace tenon::cli
