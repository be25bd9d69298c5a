// Gathers the data that Page.js draws.

#include "tools/tenon/report/Report.h"

#include "hal/Declarations.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/report/Timeline.h"

#include <set>

extern "C" const char tenon_page_html[];   // NOLINT(readability-identifier-naming)
extern "C" const char tenon_page_script[]; // NOLINT(readability-identifier-naming)

namespace tenon::cli {
namespace {

using hal::Program;

/// Which launches made the bytes that are in each range now.
class Provenance {
public:
  std::set<size_t> of(std::span<const Program::Range> ranges) const {
    std::set<size_t> launches;
    for (const auto &[range, makers] : written_)
      if (overlapsAny(range, ranges))
        launches.insert(makers.begin(), makers.end());
    return launches;
  }

  void write(const Program::Range &range, std::set<size_t> makers) {
    std::erase_if(written_, [&](const auto &earlier) { return earlier.first.overlaps(range); });
    written_.emplace_back(range, std::move(makers));
  }

private:
  std::vector<std::pair<Program::Range, std::set<size_t>>> written_;
};

uint64_t bytesOf(const Program::Launch &launch) {
  uint64_t bytes = 0;
  for (const auto *ranges : {&launch.inputs, &launch.outputs})
    for (const Program::Range &range : *ranges)
      bytes += range.size;
  return bytes;
}

/// Its figures are those of one launch: measured where the device counts them.
Json describeKernel(const Program &program, const Program::Launch &launch, const Layer *layer) {
  Json kernel = {{"device", program.deviceIndexOf(launch)},
                 {"nodes", describeNodes(launch)},
                 {"predictedNs", launch.predicted.nanoseconds},
                 {"runs", 0},
                 {"timeNs", 0},
                 {"macs", launch.macs},
                 {"bytes", bytesOf(launch)},
                 {"limit", ""}};
  if (!layer)
    return kernel;
  kernel["runs"] = layer->runs;
  kernel["timeNs"] = layer->nanoseconds / static_cast<double>(layer->runs);
  kernel["limit"] = hal::limitingResource(layer->counters).value_or("");
  for (const auto &[counter, key] : {std::pair{"macs", "macs"}, {"dram_bytes", "bytes"}})
    if (layer->counters.contains(counter) && layer->counters.at(counter) != 0)
      kernel[key] = layer->counters.at(counter) / layer->runs;
  return kernel;
}

/// Adds to `numbers` the place in the list of each step that is a launch.
Json describeKernels(const Program &program, const hal::RunProfile &profile,
                     std::map<uint32_t, size_t> &numbers) {
  const std::map<uint32_t, Layer> layers = layersOf(profile);
  Json kernels = Json::array();
  Provenance provenance;
  for (uint32_t step = 0; step < program.steps.size(); ++step) {
    if (const auto *transfer = std::get_if<Program::Transfer>(&program.steps[step]))
      provenance.write(transfer->to, provenance.of({&transfer->from, 1}));
    const auto *launch = std::get_if<Program::Launch>(&program.steps[step]);
    if (!launch)
      continue;
    Json kernel =
        describeKernel(program, *launch, layers.contains(step) ? &layers.at(step) : nullptr);
    kernel["needs"] = provenance.of(launch->inputs);
    for (const Program::Range &range : launch->outputs)
      provenance.write(range, {kernels.size()});
    numbers[step] = kernels.size();
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

/// Its roofs are the rates at which its best engine for products takes each type.
Json describeDevice(const Program::Device &device) {
  const sdk::Machine &machine = device.machine;
  const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_MATRIX);
  engine = engine ? engine : machine.findEngine(TENON_ENGINE_VECTOR);
  std::map<double, std::string_view> rates;
  for (const sdk::Intrinsic &intrinsic :
       engine ? engine->intrinsics : std::vector<sdk::Intrinsic>())
    if (engine->kind == TENON_ENGINE_MATRIX || intrinsic.operandType == TENON_TYPE_F32)
      rates.try_emplace(intrinsic.operationsPerNs * machine.cores,
                        hal::elementName(intrinsic.operandType));
  Json roofs = Json::array();
  for (const auto &[rate, type] : rates)
    roofs.push_back({{"type", type}, {"macsPerNs", rate}});
  return {{"name", device.name()},
          {"summary", machine.summary},
          {"bytesPerNs", machine.memories.front().bytesPerNs},
          {"roofs", roofs}};
}

Json describeRun(const std::string &title, const Program &program, const hal::RunProfile &profile) {
  std::map<uint32_t, size_t> numbers;
  Json run = {{"title", title},
              {"inputs", Json::array()},
              {"devices", Json::array()},
              {"refusals", Json::array()}};
  run["costs"] = describeCosts(program);
  run["kernels"] = describeKernels(program, profile, numbers);
  run["timeline"] = describeTimeline(profile, numbers);
  for (const Program::Input &input : program.inputs)
    run["inputs"].push_back(
        fmt::format("{}: {}", input.name, describeType(declare(program, input))));
  for (const Program::Device &device : program.devices)
    run["devices"].push_back(describeDevice(device));
  for (const Program::Refusal &refusal : program.refusals)
    run["refusals"]
        .emplace_back(toJson(refusal.node))
        .update({{"target", refusal.target},
                 {"reason", refusal.reason},
                 {"fellBack", refusal.isFallback}});
  return run;
}

/// JSON has a '<' only within strings, where an escape means the same but can end no element.
std::string formatForPage(const Json &json) {
  std::string text;
  for (const char character :
       json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace))
    text += character == '<' ? std::string_view("\\u003c") : std::string_view(&character, 1);
  return text;
}

} // namespace

std::string formatReport(const std::string &title, const Program &program,
                         const hal::RunProfile &profile) {
  return fmt::format(
      "{}<script id=\"run\" type=\"application/json\">{}</script>\n<script>\n{}</script>\n",
      tenon_page_html, formatForPage(describeRun(title, program, profile)), tenon_page_script);
}

} // namespace tenon::cli
