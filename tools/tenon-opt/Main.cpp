// tenon-opt runs the compiler's stages and passes, one or several, on MLIR text or an ONNX file.
// MLIR's own driver does not serve: a target's dialect must be in the context before parsing.

#include "core/Pipeline.h"
#include "core/graph/Passes.h"
#include "core/import/Importer.h"
#include "hal/CompileOptions.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/WithColor.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Support/FileUtilities.h>
#include <mlir/Support/ToolUtilities.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;
using namespace tenon;
namespace cl = llvm::cl;

namespace {

struct Options {
  cl::opt<std::string> input{cl::Positional, cl::desc("<.mlir or .onnx file>"), cl::init("-")};
  cl::opt<std::string> target{"target", cl::desc("The targets, separated by commas")};
  cl::list<std::string> plugins{"plugin", cl::desc("A plugin's library")};
  cl::opt<bool> noFallback{"no-fallback", cl::desc("Do not add the host as the last device")};
  cl::list<std::string> pins{"pin", cl::desc("PATTERN=TARGET")};
  cl::opt<hal::Objective> objective{
      "prefer", cl::desc("What placement minimizes"), cl::init(hal::Objective::Latency),
      cl::values(clEnumValN(hal::Objective::Latency, "latency", "The time of a run"),
                 clEnumValN(hal::Objective::Energy, "energy", "Its joules"))};
  cl::opt<hal::FusionLevel> fusion{
      "fusion", cl::desc("How much to fuse"), cl::init(hal::FusionLevel::All),
      cl::values(clEnumValN(hal::FusionLevel::None, "none", "Only within a node"),
                 clEnumValN(hal::FusionLevel::Loop, "loop", "Producers and epilogues"),
                 clEnumValN(hal::FusionLevel::Stitch, "stitch", "Dependent nests too"),
                 clEnumValN(hal::FusionLevel::All, "all", "Independent nests too"))};
  cl::opt<bool> noInfluence{"no-influence", cl::desc("Ignore the plugins' constraint trees")};
  cl::opt<hal::Search> search{
      "search", cl::desc("How to choose loops"), cl::init(hal::Search::Quick),
      cl::values(clEnumValN(hal::Search::Quick, "quick", "As usual"),
                 clEnumValN(hal::Search::Orders, "orders", "Try every legal loop order"),
                 clEnumValN(hal::Search::Tiles, "tiles", "Try all tile sizes"))};
  cl::opt<hal::Precision> precision{
      "precision", cl::desc("The type for f32 tensors"), cl::init(hal::Precision::Fp32),
      cl::values(clEnumValN(hal::Precision::Fp32, "fp32", "Leave them"),
                 clEnumValN(hal::Precision::Fp16, "fp16", "f16 where that is safe"),
                 clEnumValN(hal::Precision::Bf16, "bf16", "bf16 where that is safe"))};
  cl::opt<bool> splitInput{"split-input-file",
                           cl::desc("Process each part between // ----- lines")};
  cl::opt<bool> verifyDiagnostics{"verify-diagnostics",
                                  cl::desc("Check diagnostics against expected-* comments")};
  PassPipelineCLParser passes{"", "Stages and passes to run"};
};

LogicalResult report(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "tenon-opt") << message << '\n';
  return failure();
}

class Driver {
public:
  /// Stages must be registered before the command line's options are made.
  Driver() {
    registerGraphPasses();
    registerCanonicalizerPass();
    registerCSEPass();
    for (const Stage &stage : pipelineStages())
      PassPipelineRegistration<>(("tenon-" + stage.name).str(), stage.summary,
                                 [&](OpPassManager &passes) { stage.build(passes, *settings_); });
    options_.emplace();
  }

  LogicalResult run() {
    if (const hal::Result<> found = makeRequest(); !found)
      return report(found.error().message);
    std::string error;
    std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(options_->input, &error);
    if (!input)
      return report(error);
    const llvm::MemoryBufferRef whole = input->getMemBufferRef();

    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(std::move(input), SMLoc());
    MLIRContext idle(MLIRContext::Threading::DISABLED);
    if (options_->verifyDiagnostics)
      verifier_ = std::make_unique<SourceMgrDiagnosticVerifierHandler>(sources, &idle);
    const LogicalResult outcome = splitAndProcessBuffer(
        llvm::MemoryBuffer::getMemBuffer(whole),
        [&](std::unique_ptr<llvm::MemoryBuffer> part, const llvm::MemoryBufferRef &,
            raw_ostream &output) { return processPart(std::move(part), whole, output); },
        llvm::outs(), options_->splitInput ? kDefaultSplitMarker : "", kDefaultSplitMarker);
    return verifier_ ? std::exchange(verifier_, nullptr)->verify() : outcome;
  }

private:
  hal::Result<> makeRequest() {
    if (!options_->target.empty()) {
      TENON_TRY_ASSIGN(
          const hal::Registry registry,
          hal::Registry::discover({options_->plugins.begin(), options_->plugins.end()}));
      const hal::CompileOptions targets{.targets = {options_->target.getValue()},
                                        .noFallback = options_->noFallback,
                                        .pins = {options_->pins.begin(), options_->pins.end()}};
      TENON_TRY_ASSIGN(const auto requests, hal::makeRequests(targets, registry));
      request_ = requests.front();
    }
    request_.objective = options_->objective;
    request_.fusion = options_->fusion;
    request_.isInfluenced = !options_->noInfluence;
    request_.search = options_->search;
    request_.precision = options_->precision;
    return {};
  }

  LogicalResult processPart(std::unique_ptr<llvm::MemoryBuffer> part,
                            const llvm::MemoryBufferRef &whole, raw_ostream &output) {
    // The whole file comes first, so that diagnostics carry its line numbers.
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(whole, false), SMLoc());
    sources.AddNewSourceBuffer(std::move(part), SMLoc());
    MLIRContext context;
    context.printOpOnDiagnostic(false);
    std::optional<SourceMgrDiagnosticHandler> printer;
    if (verifier_)
      verifier_->registerInContext(&context);
    else
      printer.emplace(sources, &context);
    return transform(sources, context, output);
  }

  LogicalResult transform(const llvm::SourceMgr &sources, MLIRContext &context,
                          raw_ostream &output) {
    loadCoreDialects(context);
    PipelineSettings settings;
    settings_ = &settings;
    if (failed(settings.load(context, request_)))
      return failure();

    const std::filesystem::path file = options_->input.getValue();
    OwningOpRef<ModuleOp> model = file.extension() == ".onnx"
                                      ? importOnnx(file, {}, context)
                                      : parseSourceFile<ModuleOp>(sources, &context);
    PassManager passes(&context, ModuleOp::getOperationName(), PassManager::Nesting::Implicit);
    if (!model || failed(applyPassManagerCLOptions(passes)) ||
        failed(options_->passes.addToPipeline(passes, report)) || failed(passes.run(*model)))
      return failure();
    model->print(output, file.extension() == ".onnx" ? dumpFlags() : OpPrintingFlags());
    output << '\n';
    return success();
  }

  std::optional<Options> options_;
  hal::CompileRequest request_;
  std::unique_ptr<SourceMgrDiagnosticVerifierHandler> verifier_;
  /// Those of the part being processed.
  const PipelineSettings *settings_ = nullptr;
};

} // namespace

int main(int argc, char **argv) {
  const llvm::InitLLVM llvm(argc, argv);
  registerAsmPrinterCLOptions();
  registerPassManagerCLOptions();
  Driver driver;
  cl::ParseCommandLineOptions(argc, argv, "Runs Tenon's stages and passes\n");
  return succeeded(driver.run()) ? 0 : 1;
}
