#include "tools/tenon/conformance/Trial.h"

#include "hal/Files.h"
#include "tools/tenon/Departure.h"
#include "tools/tenon/Elements.h"
#include "tools/tenon/Stopwatch.h"
#include "tools/tenon/TensorFiles.h"

#include <cmath>

namespace tenon::cli::conformance {
namespace {

namespace fs = std::filesystem;

constexpr const char *kDataFolder = "test_data_set_0";

/// The distance from 1 to the next value.
double epsilonOf(TenonElementType element) {
  const std::map<TenonElementType, int> fractionBits = {
      {TENON_TYPE_F16, 10}, {TENON_TYPE_BF16, 7}, {TENON_TYPE_F64, 52}};
  return std::ldexp(1, fractionBits.contains(element) ? -fractionBits.at(element) : -23);
}

double declaredError(const sdk::Machine &machine, TenonElementType element) {
  double error = 0;
  for (const sdk::Engine &engine : machine.engines)
    if (const sdk::Intrinsic *intrinsic = engine.findIntrinsic(element))
      error = std::max(error, intrinsic->relativeError);
  return error;
}

std::string lastLineOf(const std::string &message) {
  const std::string line = message.substr(message.rfind('\n') + 1);
  return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

} // namespace

Trial::Trial(Examiner &examiner, const Family &family, TenonElementType type, int64_t size)
    : examiner_(examiner), sample_(type, size), compiler_(examiner.must(hal::loadCompiler())),
      request_{.model = examiner.caseFolder() / "model.onnx", .targets = {examiner.target()}} {
  family.build(sample_);
  fs::remove_all(examiner.caseFolder());
  fs::create_directories(examiner.caseFolder() / kDataFolder);
  examiner.must(sample_.saveModel(request_.model));
  for (size_t index = 0; const hal::Tensor &input : sample_.inputs())
    save(fmt::format("input_{}", index++), input);

  exemption_ = compile(family.hasParts);
  if (!exemption_)
    executor_ = examiner.must(hal::Executor::create(
        examiner.must(hal::LoadedProgram::load(program_, examiner.devices()))));
}

Exemption Trial::compile(bool mayFallBack) {
  if (mayFallBack)
    request_.fallback = examiner_.devices().registry().fallback();
  hal::Result<hal::Compilation> compiled = compiler_->compile(request_);
  if (!compiled && compiled.error().status == TENON_ERROR_UNSUPPORTED &&
      compiled.error().culprit.empty())
    return lastLineOf(compiled.error().message);
  program_ = examiner_.must(std::move(compiled)).program;
  if (std::ranges::none_of(program_.steps, [&](const auto &step) { return isOnTarget(step); }))
    return program_.refusals.empty() ? "it needs no kernel" : program_.refusals.front().reason;
  if (const hal::Result<std::string> device = examiner_.target().probe(); !device)
    return "it compiles, but cannot run: " + device.error().message;
  return std::nullopt;
}

std::string Trial::judge() {
  const hal::Tensor expected =
      examiner_.must(compiler_->evaluate(request_, sample_.inputs())).front();
  const double allowed = allowedError(expected);
  save("output_0", expected);
  examiner_.must(hal::writeFileAtomically(examiner_.caseFolder() / "data.json",
                                          fmt::format("{{\"rtol\": 0, \"atol\": {}}}\n", allowed)));
  std::vector<hal::Tensor> outputs;
  examiner_.must(executor_->run(sample_.inputs(), outputs));
  return measureDeparture(outputs.front(), expected, allowed).description;
}

double Trial::measureNanoseconds() {
  constexpr int kRuns = 5;
  double best = HUGE_VAL;
  std::vector<hal::Tensor> outputs;
  for (int run = 0; run < kRuns; ++run) {
    hal::RunProfile profile;
    const Stopwatch stopwatch;
    examiner_.must(executor_->run(sample_.inputs(), outputs, &profile));
    double nanoseconds =
        examiner_.target().honors(TENON_OPEN_RECORD_LAUNCHES) ? 0 : stopwatch.seconds() * 1e9;
    for (const hal::RunProfile::Launch &launch : profile.launches)
      if (isOnTarget(program_.steps[launch.step]))
        nanoseconds += launch.record.durationNs;
    best = std::min(best, nanoseconds);
  }
  return best;
}

double Trial::predictedNanoseconds() const {
  double nanoseconds = 0;
  for (const hal::Program::Step &step : program_.steps)
    if (isOnTarget(step))
      nanoseconds += std::get<hal::Program::Launch>(step).predicted.nanoseconds;
  return nanoseconds;
}

bool Trial::isOnTarget(const hal::Program::Step &step) const {
  const auto *launch = std::get_if<hal::Program::Launch>(&step);
  return launch && program_.deviceOf(*launch).plugin == examiner_.target().plugin->name();
}

void Trial::save(const std::string &name, const hal::Tensor &tensor) const {
  examiner_.must(writeTensor(examiner_.caseFolder() / kDataFolder / (name + ".pb"), tensor, name));
}

/// Each rounding may cost two units of the result's last place, and each function or term of a sum
/// a few of the accumulator's. Each also has the error that the machine declares.
double Trial::allowedError(const hal::Tensor &expected) const {
  constexpr double kUnitsForAFunction = 32;
  const TenonElementType element = expected.type.element;
  if (!isFloat(element))
    return sample_.isQuantized ? 1 : 0;
  const auto roundings = static_cast<double>(sample_.roundings);
  const auto terms = static_cast<double>(sample_.terms);
  const double accumulated =
      std::min(epsilonOf(element), epsilonOf(TENON_TYPE_F32)) * (kUnitsForAFunction + terms);
  const double declared =
      declaredError(examiner_.target().machine, element) * (roundings + terms - 1);
  // The inputs are about 1, and a result that is much smaller may be a difference of such terms.
  const double magnitude = std::max(largestMagnitude(expected), 1.0);
  return (2 * roundings * epsilonOf(element) + accumulated + declared) * magnitude;
}

} // namespace tenon::cli::conformance
