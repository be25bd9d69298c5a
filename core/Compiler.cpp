// The compiler library's entry point: reads a model, runs the stages, and turns diagnostics into
// the runtime's errors.

#include "hal/Compiler.h"

#include "core/Pipeline.h"
#include "core/Verifiers.h"
#include "core/exec/Ops.h"
#include "core/import/Importer.h"
#include "core/plan/Interface.h"
#include "core/plan/Plan.h"
#include "core/schedule/Report.h"
#include "core/tn/Locations.h"
#include "hal/Declarations.h"
#include "hal/Files.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Parser/Parser.h>

#include <chrono>
#include <ctime>

using namespace mlir;

namespace tenon {
namespace {

/// What a compiled program points into.
struct Storage {
  MLIRContext context;
  OwningOpRef<ModuleOp> model;
  std::vector<AsmResourceBlob> constants;
};

/// Collects diagnostics as text that starts with the user's node or line.
class Messages {
public:
  explicit Messages(MLIRContext &context)
      : handler_(&context, [this](Diagnostic &diagnostic) { add(diagnostic); }) {
    context.printOpOnDiagnostic(false);
  }

  /// The first error: the others follow from it, or repeat it for other kernels.
  tl::unexpected<hal::Error> error(TenonStatus status = TENON_ERROR_INVALID_ARGUMENT) const {
    return tl::unexpected(hal::Error{firstError_, status});
  }

  const std::vector<std::string> &warnings() const { return warnings_; }

private:
  void add(const Diagnostic &diagnostic) {
    std::string place = tn::describeNode(diagnostic.getLocation());
    auto line = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
    if (place.empty() && line)
      place =
          llvm::formatv("{0}:{1}:{2}", line.getFilename().str(), line.getLine(), line.getColumn());
    const std::string text = place.empty() ? diagnostic.str() : place + ": " + diagnostic.str();
    if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
      warnings_.push_back(text);
    else if (diagnostic.getSeverity() == DiagnosticSeverity::Error && firstError_.empty())
      firstError_ = text;
  }

  std::string firstError_;
  std::vector<std::string> warnings_;
  ScopedDiagnosticHandler handler_;
};

double secondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Runs a stage, and appends the time that it took to `times`.
template <typename Run>
auto timed(StringRef name, std::vector<hal::StageTime> &times, Run run) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t processorStart = std::clock();
  auto result = run();
  times.push_back({name.str(), secondsSince(start),
                   static_cast<double>(std::clock() - processorStart) / CLOCKS_PER_SEC});
  return result;
}

bool isMlirText(const std::filesystem::path &model) {
  return model.extension() == ".mlir";
}

OwningOpRef<ModuleOp> parseGraph(const std::filesystem::path &file, MLIRContext &context) {
  OwningOpRef<ModuleOp> model = parseSourceFile<ModuleOp>(file.string(), &context);
  const func::FuncOp main = model ? findMain(*model) : nullptr;
  if (!main || failed(verifyGraph(main)))
    return nullptr;
  for (Operation &op : model->getOps()) {
    if (&op != main) {
      op.emitOpError("is beside @main, which must be the whole model");
      return nullptr;
    }
  }
  return model;
}

OwningOpRef<ModuleOp> readModel(const hal::CompileRequest &request, MLIRContext &context) {
  return isMlirText(request.model) ? parseGraph(request.model, context)
                                   : importOnnx(request.model, request.inputs, context);
}

hal::Signature signatureOf(func::FuncOp main) {
  return hal::signatureOf(
      {.symbols = symbolsOf(main), .inputs = inputsOf(main), .outputs = outputsOf(main)});
}

/// Writes the IR after a stage, and after scheduling its report as well.
hal::Result<> dump(ModuleOp model, const Backends &backends, const std::filesystem::path &directory,
                   size_t number, StringRef stage) {
  if (directory.empty())
    return {};
  if (std::error_code error; !std::filesystem::create_directories(directory, error) && error)
    return hal::fail("cannot create '{}': {}", directory.string(), error.message());
  if (stage == "schedule") {
    const ScheduleReport report = reportSchedules(model, backends);
    TENON_TRY(hal::writeFileAtomically(directory / "schedules.txt", report.text));
    TENON_TRY(hal::writeFileAtomically(directory / "schedules.json", report.json));
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  model.print(stream, dumpFlags());
  return hal::writeFileAtomically(directory / llvm::formatv("{0}-{1}.mlir", number, stage).str(),
                                  text);
}

hal::Result<> runStages(ModuleOp model, const PipelineSettings &settings,
                        const std::filesystem::path &dumpDirectory, const Messages &messages,
                        std::vector<hal::StageTime> &times) {
  TENON_TRY(dump(model, settings.backends, dumpDirectory, 0, "import"));
  // Placement is the last stage that may refuse a model. After it, every node has been accepted.
  TenonStatus status = TENON_ERROR_UNSUPPORTED;
  for (auto [index, stage] : llvm::enumerate(pipelineStages())) {
    PassManager passes(model.getContext());
    stage.build(passes, settings);
    if (failed(timed(stage.name, times, [&] { return passes.run(model); })))
      return messages.error(status);
    TENON_TRY(dump(model, settings.backends, dumpDirectory, index + 1, stage.name));
    if (stage.name == "place")
      status = TENON_ERROR_INTERNAL;
  }
  return {};
}

class MlirCompiler : public hal::Compiler {
public:
  hal::Result<hal::Signature> inspect(const std::filesystem::path &file) const override {
    MLIRContext context(MLIRContext::Threading::DISABLED);
    const Messages messages(context);
    if (isMlirText(file)) {
      loadCoreDialects(context);
      if (const OwningOpRef<ModuleOp> model = parseGraph(file, context))
        return signatureOf(findMain(*model));
    } else if (FailureOr<hal::Signature> signature = readOnnxSignature(file, context);
               succeeded(signature)) {
      return *signature;
    }
    return messages.error();
  }

  hal::Result<> canImport(const hal::CompileRequest &request) const override {
    MLIRContext context(MLIRContext::Threading::DISABLED);
    const Messages messages(context);
    loadCoreDialects(context);
    if (!readModel(request, context))
      return messages.error();
    return {};
  }

  hal::Result<hal::Compilation> compile(const hal::CompileRequest &request) const override {
    const auto start = std::chrono::steady_clock::now();
    auto storage = std::make_shared<Storage>();
    MLIRContext &context = storage->context;
    const Messages messages(context);
    loadCoreDialects(context);

    PipelineSettings settings;
    // A cached kernel skips the stages that a dump is meant to show.
    if (!request.cacheDirectory.empty() && request.dumpDirectory.empty()) {
      TENON_TRY_ASSIGN(const uint64_t capacity, hal::cacheCapacity());
      settings.cache.emplace(request.cacheDirectory, capacity);
    }
    if (failed(settings.load(context, request)))
      return messages.error();

    hal::Compilation result;
    storage->model = timed("import", result.stages, [&] { return readModel(request, context); });
    if (!storage->model)
      return messages.error();
    ModuleOp model = *storage->model;
    std::vector<hal::Program::Node> nodes = nodesUnder(model);
    TENON_TRY(runStages(model, settings, request.dumpDirectory, messages, result.stages));

    result.program = buildProgram(findMain(model), settings.backends, storage->constants);
    result.program.storage = storage;
    result.program.nodes = std::move(nodes);
    for (const hal::Target &target : request.targets)
      result.program.targets.push_back(target.name());
    result.cachedExecutables = llvm::count_if(model.getOps<ModuleOp>(), [](ModuleOp kernel) {
      return kernel->hasAttr(exec::kCachedAttr);
    });
    result.warnings = messages.warnings();
    // The context lives as long as the program, but its threads need not.
    context.disableMultithreading();
    result.seconds = secondsSince(start);
    return result;
  }
};

} // namespace
} // namespace tenon

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const tenon::hal::Compiler *tenon_compiler_entry() {
  static const tenon::MlirCompiler compiler;
  return &compiler;
}
