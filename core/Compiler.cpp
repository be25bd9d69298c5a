// The compiler library's entry point.

#include "hal/Compiler.h"

#include "core/Job.h"
#include "core/ReadModel.h"
#include "core/Rivals.h"
#include "core/Verifiers.h"
#include "core/evaluate/Evaluator.h"
#include "hal/Arguments.h"

#include <chrono>

using namespace mlir;

namespace tenon {
namespace {

/// For work that is over before any stage would run.
struct Scratch {
  MLIRContext context{MLIRContext::Threading::DISABLED};
  Messages messages{context};

  hal::Result<OwningOpRef<ModuleOp>> read(const hal::CompileRequest &request) {
    loadCoreDialects(context);
    if (OwningOpRef<ModuleOp> model = readModel(request, context))
      return model;
    return messages.error();
  }
};

hal::Result<std::vector<hal::Tensor>> evaluateModel(func::FuncOp main,
                                                    std::span<const hal::Tensor> inputs) {
  const hal::Program interface = interfaceOf(main);
  if (interface.inputs.size() != main.getNumArguments() ||
      interface.outputs.size() != main.getNumResults())
    return hal::fail("a model with bounded shapes cannot be evaluated");
  TENON_TRY(hal::checkInputs(interface, inputs));
  SmallVector<HostTensor> arguments;
  for (const auto [type, input] : llvm::zip_equal(main.getArgumentTypes(), inputs))
    arguments.emplace_back(
        cast<RankedTensorType>(type),
        ArrayRef(reinterpret_cast<const char *>(input.data.data()), input.data.size()));
  const Evaluator::Results results = evaluateBody(main.front(), arguments);
  if (!results)
    return hal::fail("the model fails one of its checks");
  std::vector<hal::Tensor> outputs;
  for (const auto [output, result] : llvm::zip_equal(interface.outputs, *results)) {
    const auto bytes = std::as_bytes(std::span(result.bytes().data(), result.bytes().size()));
    outputs.push_back({output.type, {bytes.begin(), bytes.end()}});
  }
  return outputs;
}

class MlirCompiler : public hal::Compiler {
public:
  hal::Result<hal::Signature> inspect(const std::filesystem::path &file) const override {
    Scratch scratch;
    loadCoreDialects(scratch.context);
    if (FailureOr<hal::Signature> signature = readSignature(file, scratch.context);
        succeeded(signature))
      return *signature;
    return scratch.messages.error();
  }

  hal::Result<> canImport(const hal::CompileRequest &request) const override {
    Scratch scratch;
    TENON_TRY(scratch.read(request));
    return {};
  }

  hal::Result<hal::Compilation> compile(const hal::CompileRequest &request) const override {
    const auto start = std::chrono::steady_clock::now();
    TENON_TRY_ASSIGN(hal::Compilation compilation, compileAgainstRivals(request));
    for (const hal::Target &target : request.targets)
      compilation.program.targets.push_back(target.name());
    compilation.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return compilation;
  }

  hal::Result<> check(const hal::Target &target) const override {
    Scratch scratch;
    loadCoreDialects(scratch.context);
    if (failed(Backend::load(&scratch.context, target)))
      return scratch.messages.error();
    return {};
  }

  hal::Result<std::vector<hal::Tensor>>
  evaluate(const hal::CompileRequest &request, std::span<const hal::Tensor> inputs) const override {
    Scratch scratch;
    TENON_TRY_ASSIGN(const OwningOpRef<ModuleOp> model, scratch.read(request));
    return evaluateModel(findMain(*model), inputs);
  }
};

} // namespace
} // namespace tenon

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const tenon::hal::Compiler *tenon_compiler_entry() {
  static const tenon::MlirCompiler compiler;
  return &compiler;
}
