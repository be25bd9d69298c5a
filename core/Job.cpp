#include "core/Job.h"

#include "core/Probe.h"
#include "core/ReadModel.h"
#include "core/Verifiers.h"
#include "core/exec/Ops.h"
#include "core/plan/Plan.h"
#include "core/schedule/Report.h"
#include "hal/Files.h"

#include <chrono>
#include <ctime>

using namespace mlir;

namespace tenon {
namespace {

/// Runs a stage, and appends the time that it took to `times`.
template <typename Run>
auto timed(StringRef name, std::vector<hal::StageTime> &times, Run run) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t processorStart = std::clock();
  auto result = run();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  times.push_back({name.str(), elapsed.count(),
                   static_cast<double>(std::clock() - processorStart) / CLOCKS_PER_SEC});
  return result;
}

} // namespace

Job::Job(const hal::CompileRequest &request) : request_(request), messages_(storage_->context) {
  loadCoreDialects(storage_->context);
}

hal::Result<hal::Cost> Job::schedule() {
  // A cached kernel skips the stages that a dump is meant to show.
  if (!request_.cacheDirectory.empty() && request_.dumpDirectory.empty()) {
    TENON_TRY_ASSIGN(const uint64_t capacity, hal::cacheCapacity());
    settings_.cache.emplace(request_.cacheDirectory, capacity);
  }
  if (failed(settings_.load(storage_->context, request_)))
    return messages_.error();
  storage_->model = timed("import", result_.stages, [&] {
    return readModel(request_, storage_->context, settings_.backends);
  });
  if (!storage_->model)
    return messages_.error();
  nodes_ = nodesUnder(model());
  if (request_.probe)
    result_.probed = applyProbe(findMain(model()), *request_.probe);
  TENON_TRY(dump("import"));
  TENON_TRY(runThrough("schedule"));
  return exec::costOf(model());
}

hal::Result<hal::Compilation> Job::finish() {
  TENON_TRY(runThrough(pipelineStages().back().name));
  hal::Program &program = result_.program;
  program = buildProgram(findMain(model()), settings_.backends, storage_->constants);
  if (failed(linkLaunches(program, settings_.backends, storage_->linkedBinaries)))
    return messages_.error(failure_);
  program.storage = storage_;
  program.nodes = std::move(nodes_);
  result_.cachedExecutables = llvm::count_if(model().getOps<ModuleOp>(), [](ModuleOp kernel) {
    return kernel->hasAttr(exec::kCachedAttr);
  });
  result_.warnings = messages_.warnings();
  // The context lives as long as the program, but its threads need not.
  storage_->context.disableMultithreading();
  return std::move(result_);
}

hal::Result<> Job::runThrough(StringRef lastStage) {
  while (true) {
    const Stage &stage = pipelineStages()[stagesDone_++];
    PassManager passes(&storage_->context);
    stage.build(passes, settings_);
    if (failed(timed(stage.name, result_.stages, [&] { return passes.run(model()); })))
      return messages_.error(failure_);
    TENON_TRY(dump(stage.name));
    if (stage.name == "place")
      failure_ = TENON_ERROR_INTERNAL;
    if (stage.name == lastStage)
      return {};
  }
}

/// Writes the IR after a stage, and after scheduling its report as well.
hal::Result<> Job::dump(StringRef stage) const {
  const std::filesystem::path &directory = request_.dumpDirectory;
  if (directory.empty())
    return {};
  if (std::error_code error; !std::filesystem::create_directories(directory, error) && error)
    return hal::fail("cannot create '{}': {}", directory.string(), error.message());
  if (stage == "schedule") {
    const ScheduleReport report = reportSchedules(model(), settings_.backends);
    TENON_TRY(hal::writeFileAtomically(directory / "schedules.txt", report.text));
    TENON_TRY(hal::writeFileAtomically(directory / "schedules.json", report.json));
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  model().print(stream, dumpFlags());
  return hal::writeFileAtomically(directory / fmt::format("{}-{}.mlir", stagesDone_, stage.str()),
                                  text);
}

} // namespace tenon
