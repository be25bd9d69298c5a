// tenon bench: times repeated runs of a model.

#include "tools/tenon/Console.h"
#include "tools/tenon/Stopwatch.h"
#include "tools/tenon/Summary.h"

#include <algorithm>

namespace tenon::cli {
namespace {

/// The first runs touch new pages, fill caches and wake threads.
constexpr int kWarmUpRuns = 2;

struct Measurement {
  std::vector<double> milliseconds;
  hal::RunProfile profile;
};

hal::Result<Measurement> measure(ReadyModel &model, uint32_t runs) {
  Progress progress("Measuring");
  Measurement measurement;
  std::vector<hal::Tensor> outputs;
  for (int run = 0; run < kWarmUpRuns; ++run)
    TENON_TRY(model.run(outputs, &measurement.profile));
  for (uint32_t run = 0; run < runs; ++run) {
    Stopwatch stopwatch;
    TENON_TRY(model.run(outputs));
    measurement.milliseconds.push_back(stopwatch.milliseconds());
  }
  return measurement;
}

double medianOf(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

} // namespace

hal::Result<> execute(const BenchCommand &command) {
  RunOptions options = command.run;
  options.randomInputs |= options.inputs.empty();
  TENON_TRY_ASSIGN(ReadyModel model, prepareToRun(options));
  TENON_TRY_ASSIGN(Measurement measurement, measure(model, command.runs));
  double median = medianOf(measurement.milliseconds);
  auto [fastest, slowest] = std::ranges::minmax(measurement.milliseconds);

  if (command.json) {
    Json report = makeStatistics(model, measurement.profile);
    report["median_ms"] = median;
    report["min_ms"] = fastest;
    report["max_ms"] = slowest;
    report["samples_ms"] = measurement.milliseconds;
    fmt::print("{}", formatJson(report));
    return {};
  }
  printChoice(model);
  printCompilation(model.compiled());
  printField("time", fmt::format("{:.3f} ms, the median of {} from {:.3f} to {:.3f} ms", median,
                                 countOf(command.runs, "run"), fastest, slowest));
  printCounters(model.compiled().program, measurement.profile);
  return {};
}

} // namespace tenon::cli
