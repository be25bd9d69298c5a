#include "tests/unit/kernels/Differential.h"

#include "core/evaluate/Evaluator.h"
#include "core/target/Types.h"
#include "core/tn/Ops.h"
#include "hal/Executor.h"
#include "hal/Files.h"

#include <cmath>
#include <cstdlib>
#include <unistd.h>

using namespace mlir;

namespace tenon::test {
namespace {

hal::Tensor toRuntime(const HostTensor &tensor) {
  const auto bytes = std::as_bytes(std::span(tensor.bytes().data(), tensor.bytes().size()));
  return {{toElementType(tensor.type().getElementType()), tensor.shape().vec()},
          {bytes.begin(), bytes.end()}};
}

double largestFinite(const HostTensor &tensor) {
  double largest = 0;
  for (const double value : tensor.values<double>())
    if (std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return largest;
}

bool isClose(double actual, double expected, double tolerance, double scale) {
  if (!std::isfinite(expected))
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= tolerance * std::max(scale, std::abs(expected));
}

} // namespace

llvm::iota_range<uint32_t> seeds(uint32_t usualCount) {
  const char *requested = std::getenv("TENON_RANDOM_GRAPHS");
  return llvm::seq<uint32_t>(requested ? std::stoul(requested) : usualCount);
}

Graph::Graph()
    : context_(MLIRContext::Threading::DISABLED), builder_(UnknownLoc::get(&context_), &context_) {
  context_.loadDialect<tn::TnDialect, func::FuncDialect>();
  model_ = ModuleOp::create(builder_.getLoc());
  builder_.setInsertionPointToEnd(model_->getBody());
  main_ = func::FuncOp::create(builder_, "main", builder_.getFunctionType({}, {}));
  builder_.setInsertionPointToEnd(main_.addEntryBlock());
}

Value Graph::addInput(HostTensor value) {
  return main_.front().addArgument(inputs_.emplace_back(std::move(value)).type(),
                                   builder_.getLoc());
}

void Graph::finish(ValueRange outputs) {
  func::ReturnOp::create(builder_, outputs);
  main_.setType(builder_.getFunctionType(main_.front().getArgumentTypes(), outputs.getTypes()));
}

std::string Graph::text() {
  std::string text;
  llvm::raw_string_ostream stream(text);
  model_->print(stream);
  return text;
}

hal::Result<std::vector<hal::Tensor>> Graph::run(std::string_view target, hal::FusionLevel fusion) {
  TENON_TRY_ASSIGN(const hal::Registry registry, hal::Registry::discover());
  hal::CompileRequest request;
  request.model = testing::TempDir() + "tenon-graph-" + std::to_string(getpid()) + ".mlir";
  TENON_TRY_ASSIGN(request.targets, registry.resolveList(target));
  if (mayFallBack_)
    request.fallback = registry.fallback();
  request.fusion = fusion;
  TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
  TENON_TRY(hal::writeFileAtomically(request.model, text()));
  hal::Result<hal::Compilation> compiled = compiler->compile(request);
  std::filesystem::remove(request.model);
  TENON_TRY(compiled);
  stepCounts_[fusion] = compiled->program.steps.size();

  TENON_TRY_ASSIGN(hal::Executor executor, hal::Executor::create(compiled->program, registry));
  std::vector<hal::Tensor> outputs;
  TENON_TRY(executor.run(llvm::map_to_vector(inputs_, toRuntime), outputs));
  return outputs;
}

testing::AssertionResult Graph::matchesEvaluator(std::string_view target, hal::FusionLevel fusion,
                                                 double tolerance, bool relativeToLargest) {
  const auto expected = evaluateBody(main_.front(), inputs_);
  const hal::Result<std::vector<hal::Tensor>> outputs = run(target, fusion);
  if (!expected || !outputs)
    return testing::AssertionFailure()
           << (outputs ? "the evaluator failed" : outputs.error().message) << "\n"
           << text();

  std::string faults;
  for (auto [index, want, output] : llvm::enumerate(*expected, *outputs)) {
    const HostTensor got(want.type(),
                         {reinterpret_cast<const char *>(output.data.data()), output.data.size()});
    const double scale = relativeToLargest ? std::max(1.0, largestFinite(want)) : 1e-30;
    for (const int64_t at : llvm::seq(want.size())) {
      const bool matches =
          want.type().getElementType().isFloat()
              ? isClose(got.get<double>(at), want.get<double>(at), tolerance, scale)
              : got.get<int64_t>(at) == want.get<int64_t>(at);
      if (!matches) {
        faults += fmt::format("element {} of output {} is {}, not {}\n", at, index,
                              got.get<double>(at), want.get<double>(at));
        break;
      }
    }
  }
  return faults.empty() ? testing::AssertionSuccess()
                        : testing::AssertionFailure() << faults << text();
}

testing::AssertionResult Graph::matchesAtEveryLevel(std::string_view target, double tolerance) {
  for (const hal::FusionLevel level : kFusionLevels)
    if (auto result = matchesEvaluator(target, level, tolerance, /*relativeToLargest=*/true);
        !result)
      return result << "at fusion level " << static_cast<int>(level) << ", ";
  return testing::AssertionSuccess();
}

} // namespace tenon::test
