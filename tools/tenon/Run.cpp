// tenon run: runs a model once.

#include "hal/Files.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Elements.h"
#include "tools/tenon/Stopwatch.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/TensorFiles.h"
#include "tools/tenon/Trace.h"
#include "tools/tenon/report/Report.h"

#include <algorithm>
#include <cmath>

namespace tenon::cli {
namespace {

struct Outcome {
  std::vector<hal::Tensor> outputs;
  hal::RunProfile profile;
  double milliseconds = 0;
};

uint32_t recordFlagsFor(const RunCommand &command) {
  if (!command.traceFile.empty() || !command.reportFile.empty())
    return TENON_OPEN_RECORD_LAUNCHES | TENON_OPEN_RECORD_SPANS;
  return command.statsFile.empty() ? 0 : TENON_OPEN_RECORD_LAUNCHES;
}

hal::Result<Outcome> runOnce(ReadyModel &model) {
  Progress progress("Running");
  Outcome outcome;
  Stopwatch stopwatch;
  TENON_TRY(model.run(outcome.outputs, &outcome.profile));
  outcome.milliseconds = stopwatch.milliseconds();
  return outcome;
}

hal::Result<> writeOutputs(const RunCommand &command, const hal::Program &program,
                           const std::vector<hal::Tensor> &outputs) {
  std::error_code error;
  std::filesystem::create_directories(command.outputDirectory, error);
  if (error)
    return hal::fail("cannot create the folder '{}': {}", command.outputDirectory.string(),
                     error.message());
  for (size_t index = 0; index < outputs.size(); ++index) {
    std::string file = fmt::format("output_{}.{}", index, command.outputFormat);
    TENON_TRY(
        writeTensor(command.outputDirectory / file, outputs[index], program.outputs[index].name));
  }
  return {};
}

bool isFinite(const hal::Tensor &tensor) {
  for (int64_t index = 0, count = tensor.type.elementCount(); index < count; ++index)
    if (!std::isfinite(loadElement(tensor, index)))
      return false;
  return true;
}

/// Whether a model overflows in fp16 depends on its inputs, so only a run can tell.
void warnOfOverflow(const CompileOptions &options, const CompiledModel &compiled,
                    const std::vector<hal::Tensor> &outputs) {
  // An artifact does not record its precision.
  const bool isArtifact = !compiled.compileSeconds;
  if (!isArtifact && options.precision != hal::Precision::Fp16)
    return;
  for (size_t index = 0; index < outputs.size(); ++index)
    if (!isFinite(outputs[index]))
      printWarning(fmt::format("output '{}' has NaN or infinite elements; {} --precision fp16, a "
                               "value may have exceeded 65504, and bf16 or fp32 has the range",
                               compiled.program.outputs[index].name,
                               isArtifact ? "if the model was compiled with" : "with"));
}

std::string previewValues(const hal::Tensor &tensor) {
  constexpr int64_t kShown = 6;
  int64_t count = tensor.type.elementCount();
  std::string text;
  for (int64_t index = 0; index < std::min(count, kShown); ++index)
    text += " " + formatElement(tensor, index);
  return count > kShown ? text + " ..." : text;
}

void printSummary(const ReadyModel &model, const Outcome &outcome) {
  const CompiledModel &compiled = model.compiled();
  printChoice(model);
  printCompilation(compiled);
  printField("time", fmt::format("{:.3f} ms", outcome.milliseconds));
  printCounters(compiled.program, outcome.profile);
  for (size_t index = 0; index < outcome.outputs.size(); ++index) {
    const hal::Tensor &output = outcome.outputs[index];
    printField("output", fmt::format("{}: {}{}", compiled.program.outputs[index].name,
                                     output.type.str(), previewValues(output)));
  }
}

} // namespace

hal::Result<> execute(const RunCommand &command) {
  TENON_TRY_ASSIGN(ReadyModel model, prepareToRun(command.run, recordFlagsFor(command)));
  TENON_TRY_ASSIGN(Outcome outcome, runOnce(model));
  warnOfOverflow(command.run.compile, model.compiled(), outcome.outputs);
  if (!command.outputDirectory.empty())
    TENON_TRY(writeOutputs(command, model.compiled().program, outcome.outputs));
  if (!command.statsFile.empty()) {
    Json statistics = makeStatistics(model.compiled(), model.serving, outcome.profile);
    statistics["run_ms"] = outcome.milliseconds;
    statistics["layers"] = describeLayers(model.compiled().program, outcome.profile);
    TENON_TRY(hal::writeFileAtomically(command.statsFile, formatJson(statistics)));
  }
  if (!command.traceFile.empty()) {
    if (outcome.profile.launches.empty())
      printWarning("the trace is empty, since no device recorded a launch");
    TENON_TRY(hal::writeFileAtomically(command.traceFile,
                                       formatTrace(model.compiled().program, outcome.profile)));
  }
  if (!command.reportFile.empty())
    TENON_TRY(hal::writeFileAtomically(command.reportFile,
                                       formatReport(command.run.model.filename().string(),
                                                    model.compiled().program, outcome.profile)));
  printSummary(model, outcome);
  return {};
}

} // namespace tenon::cli
