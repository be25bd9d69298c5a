// The simulator on what the compiler emits.

#include "hal/Compiler.h"
#include "hal/Executor.h"
#include "hal/Files.h"

#include <tenon/sim/Program.h>

#include <gmock/gmock.h>

#include <unistd.h>

namespace tenon::npu {
namespace {

template <typename T>
T must(hal::Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>)
    return *std::move(result);
}

const hal::Registry &registry() {
  static const hal::Registry found = must(hal::Registry::discover());
  return found;
}

hal::Target target(std::string_view name, const std::vector<hal::Setting> &settings) {
  return must(must(registry().resolve(name)).withOptions(settings));
}

/// Compiles the node "product" of [m, k] by [k, n], with factors of `type` and sums of `sum`.
hal::Program compileProduct(const hal::Target &target, int m, int n, int k, std::string_view type,
                            std::string_view sum) {
  constexpr std::string_view kModel = R"(
    !lhs = tensor<{m}x{k}x{sum}>
    !rhs = tensor<{k}x{n}x{sum}>
    !result = tensor<{m}x{n}x{sum}>
    func.func @main(%a: tensor<{m}x{k}x{type}>, %b: tensor<{k}x{n}x{type}>) -> !result {{
      %lhs = tn.map "cast" %a : (tensor<{m}x{k}x{type}>) -> !lhs loc("product"("MatMul"))
      %rhs = tn.map "cast" %b : (tensor<{k}x{n}x{type}>) -> !rhs loc("product"("MatMul"))
      %result = tn.contract %lhs, %rhs {{
        lhs_batch = array<i64>, rhs_batch = array<i64>,
        lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>
      }} : (!lhs, !rhs) -> !result loc("product"("MatMul"))
      return %result : !result
    }})";
  hal::CompileRequest request{.model = fmt::format("{}tenon-{}.mlir", testing::TempDir(), getpid()),
                              .targets = {target}};
  must(hal::writeFileAtomically(
      request.model, fmt::format(kModel, fmt::arg("m", m), fmt::arg("n", n), fmt::arg("k", k),
                                 fmt::arg("type", type), fmt::arg("sum", sum))));
  hal::Result<hal::Compilation> compiled = must(hal::loadCompiler())->compile(request);
  std::filesystem::remove(request.model);
  return must(std::move(compiled)).program;
}

/// Runs the program on zeros, for its timing and the checker.
hal::Result<uint64_t> cyclesOf(const hal::Program &program) {
  TENON_TRY_ASSIGN(hal::Executor executor,
                   hal::Executor::create(program, registry(), {.flags = TENON_OPEN_TIMING_ONLY}));
  std::vector<hal::Tensor> inputs, outputs;
  for (const hal::Program::Input &input : program.inputs)
    inputs.push_back({input.type, std::vector<std::byte>(input.ranges.front().size)});
  TENON_TRY_ASSIGN(hal::RunProfile profile, executor.profile(inputs, outputs));
  return profile.totals.front().at("cycles");
}

// The counts are of Gemmini's RTL with an 8 x 8 array and ideal memory, as recorded in the unit
// tests of ONNXim (github.com/PSAL-POSTECH/ONNXim, MIT licence).
TEST(Gemmini, CompiledProductsAreWithinSixPercent) {
  struct Case {
    int m, n, k;
    double cycles;
  };
  const std::vector<Case> cases = {
      {1, 1000, 512, 66360},       {1, 1000, 2048, 270431},     {512, 1024, 512, 4227300},
      {512, 2, 1024, 67553},       {512, 512, 1024, 4228207},   {512, 1024, 1024, 8458619},
      {512, 3072, 1024, 25390266}, {512, 4096, 1024, 33912072}, {512, 1024, 4096, 33912533},
      {512, 768, 512, 3171978},    {512, 512, 768, 3170315},    {512, 768, 768, 4756894},
      {512, 2304, 768, 14266861},
  };
  hal::Target gemmini = target("npu:systolic", {{"matrix.rows", "8"},
                                                {"matrix.columns", "8"},
                                                {"dram.bytes_per_cycle", "1MiB"},
                                                {"dram.core_bytes_per_cycle", "1MiB"},
                                                {"dram.latency_cycles", "0"},
                                                {"dma.in.bytes_per_cycle", "1MiB"},
                                                {"dma.out.bytes_per_cycle", "1MiB"}});
  for (const auto &[m, n, k, expected] : cases) {
    double ratio = must(cyclesOf(compileProduct(gemmini, m, n, k, "i8", "i32"))) / expected;
    EXPECT_NEAR(ratio, 1, 0.06) << m << 'x' << n << 'x' << k;
    RecordProperty(fmt::format("ratio_{}x{}x{}", m, n, k), fmt::format("{:.3f}", ratio));
  }
}

template <typename Kind>
bool is(const sim::Instruction &instruction) {
  return std::holds_alternative<Kind>(instruction);
}

/// Removes each wait of a compiled product in turn, but for those that end the kernel and only
/// take leftover signals.
void expectEveryWaitToBeNeeded(const hal::Target &chip, int m, int n, int k) {
  hal::Program program = compileProduct(chip, m, n, k, "i8", "i32");
  ASSERT_EQ(program.executables.size(), 1);
  must(cyclesOf(program));
  const sim::Code code = sim::decode(program.executables.front().binary);
  size_t end = code.instructions.size();
  while (is<sim::Wait>(code.instructions[end - 1]) || is<sim::End>(code.instructions[end - 1]))
    --end;

  size_t mutants = 0;
  for (size_t index = 0; index < end; ++index) {
    if (!is<sim::Wait>(code.instructions[index]))
      continue;
    ++mutants;
    sim::Code mutant = code;
    mutant.instructions.erase(mutant.instructions.begin() + index);
    std::vector<std::byte> binary = sim::encode(mutant);
    program.executables.front().binary = binary;
    hal::Result<uint64_t> outcome = cyclesOf(program);
    EXPECT_THAT(outcome ? "nothing" : outcome.error().message,
                testing::ContainsRegex("in 'product.*: (race|unwritten read): instruction [0-9]+"))
        << "without instruction " << index << " on " << chip.name();
  }
  EXPECT_GE(mutants, 4);
}

TEST(Mutation, EveryRemovedWaitIsCaught) {
  expectEveryWaitToBeNeeded(target("npu:datacenter", {{"cores", "2"}}), 2048, 2048, 4096);
  expectEveryWaitToBeNeeded(target("npu:systolic", {}), 1024, 1024, 1024);
  expectEveryWaitToBeNeeded(target("npu:micro", {}), 256, 256, 512);
}

} // namespace
} // namespace tenon::npu
