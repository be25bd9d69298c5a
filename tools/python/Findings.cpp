// What `tenon explain`, `--stats` and `tenon sweep` find out, for a model that Python holds.

#include "hal/Executor.h"
#include "hal/Storage.h"
#include "hal/api/Model.h"
#include "tools/python/Binding.h"
#include "tools/tenon/Placement.h"
#include "tools/tenon/Stopwatch.h"
#include "tools/tenon/sweep/Table.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

namespace tenon::python {
namespace {

hal::Program programFor(const Model &model, const std::optional<Tensors> &inputs) {
  std::vector<const TenonTensor *> handles;
  for (const Tensor &input : inputs.value_or(Tensors()))
    handles.push_back(input.get());
  return valueOf(
      model.get()->model->programFor(inputs ? std::optional(std::span(handles)) : std::nullopt));
}

std::string explain(const Model &model, const std::optional<Tensors> &inputs) {
  const hal::Program program = programFor(model, inputs);
  cli::Json json = cli::describeVariant(program, "");
  json.erase("serves");
  json.update(cli::describePlacement(program));
  return cli::formatJson(json);
}

/// The devices are opened anew, since the runtime's own record no launches.
std::string measure(const Runtime &runtime, const Model &model, const Tensors &inputs,
                    bool isTimingOnly) {
  const cli::CompiledModel compiled{programFor(model, inputs)};
  const hal::DevicePool &devices = *runtime.get()->devices;
  sdk::DeviceOptions options = devices.options();
  options.flags |= TENON_OPEN_RECORD_LAUNCHES;
  if (isTimingOnly && hal::canRunForTimingOnly(compiled.program))
    options.flags |= TENON_OPEN_TIMING_ONLY;
  hal::Executor executor =
      valueOf(hal::Executor::create(compiled.program, devices.registry(), options));

  std::vector<hal::Tensor> tensors;
  for (const Tensor &input : inputs)
    tensors.push_back(valueOf(hal::copyToHost(input.get()->tensor)));
  std::vector<hal::Tensor> outputs;
  hal::RunProfile profile;
  const cli::Stopwatch stopwatch;
  valueOf(executor.run(tensors, outputs, &profile));
  const double milliseconds = stopwatch.milliseconds();

  const size_t variant = model.currentVariant();
  cli::Json json =
      cli::makeStatistics(compiled, variant == TENON_NO_VARIANT ? 0 : variant, profile);
  // A model does not remember how it was compiled.
  for (const char *key : {"compile_s", "stages", "cached_kernels"})
    json.erase(key);
  json["run_ms"] = milliseconds;
  json["layers"] = cli::describeLayers(compiled.program, profile);
  return cli::formatJson(json);
}

/// A row's counters and its uncounted work; nothing if it failed.
using Outcome = std::optional<std::pair<std::map<std::string, uint64_t>, std::vector<std::string>>>;

std::vector<std::string> rank(const std::vector<Outcome> &outcomes) {
  std::vector<cli::sweep::Row> rows(outcomes.size(), {.result = hal::fail("it failed")});
  for (size_t index = 0; index < rows.size(); ++index) {
    if (const Outcome &outcome = outcomes[index]) {
      const auto &[counters, uncounted] = *outcome;
      rows[index].result =
          cli::sweep::Measurement{.counters = {counters.begin(), counters.end()},
                                  .uncounted = {uncounted.begin(), uncounted.end()}};
    }
  }
  cli::sweep::findFront(rows);
  std::vector<std::string> standings;
  standings.reserve(rows.size());
  for (const cli::sweep::Row &row : rows)
    standings.emplace_back(nameOf(row.standing));
  return standings;
}

} // namespace

void bindFindings(nb::module_ &module) {
  module.def("compilations", [](const Model &model) { return model.get()->model->compilations(); });
  module.def("explain", explain, nb::arg("model"), nb::arg("inputs").none(), WithoutGil());
  module.def("measure", measure, WithoutGil());
  module.def("rank", rank);
}

} // namespace tenon::python
