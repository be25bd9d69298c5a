// tenon bench: times repeated runs of a model.

#include "tools/tenon/Console.h"
#include "tools/tenon/KernelTimes.h"
#include "tools/tenon/Stopwatch.h"
#include "tools/tenon/Summary.h"

#include <algorithm>

namespace tenon::cli {
namespace {

/// The first runs touch new pages, fill caches and wake threads.
constexpr int kWarmUpRuns = 2;

struct Measurement {
  std::vector<double> milliseconds;
  /// Of the last run to warm up, or of each timed run if its launches are recorded.
  std::vector<hal::RunProfile> profiles;
};

hal::Result<Measurement> measure(ReadyModel &model, const BenchCommand &command) {
  Progress progress("Measuring");
  Measurement measurement;
  measurement.profiles.resize(command.profile ? command.runs : 1);
  std::vector<hal::Tensor> outputs;
  for (int run = 0; run < kWarmUpRuns; ++run)
    TENON_TRY(model.run(outputs, &measurement.profiles.front()));
  for (uint32_t run = 0; run < command.runs; ++run) {
    Stopwatch stopwatch;
    TENON_TRY(model.run(outputs, command.profile ? &measurement.profiles[run] : nullptr));
    measurement.milliseconds.push_back(stopwatch.milliseconds());
  }
  return measurement;
}

} // namespace

hal::Result<> execute(const BenchCommand &command) {
  RunOptions options = command.run;
  options.randomInputs |= options.inputs.empty();
  TENON_TRY_ASSIGN(ReadyModel model,
                   prepareToRun(options, command.profile ? TENON_OPEN_RECORD_LAUNCHES : 0));
  TENON_TRY_ASSIGN(Measurement measurement, measure(model, command));
  const hal::Program &program = model.compiled().program;
  const std::vector<KernelTime> kernels = timeKernels(program, measurement.profiles);
  double median = medianOf(measurement.milliseconds);
  auto [fastest, slowest] = std::ranges::minmax(measurement.milliseconds);

  if (command.json) {
    Json report = makeStatistics(model.compiled(), model.serving, measurement.profiles.front());
    report["median_ms"] = median;
    report["min_ms"] = fastest;
    report["max_ms"] = slowest;
    report["samples_ms"] = measurement.milliseconds;
    if (command.profile)
      report["profile"] = toJson(kernels);
    fmt::print("{}", formatJson(report));
    return {};
  }
  printChoice(model);
  printCompilation(model.compiled());
  printField("time", fmt::format("{:.3f} ms, the median of {} from {:.3f} to {:.3f} ms", median,
                                 countOf(command.runs, "run"), fastest, slowest));
  printCounters(program, measurement.profiles.front());
  if (command.profile)
    printKernelTimes(kernels);
  return {};
}

} // namespace tenon::cli
