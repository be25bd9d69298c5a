// The simulator on what the compiler emits.

#include "hal/Compiler.h"
#include "hal/Executor.h"
#include "hal/Files.h"

#include <tenon/sim/Program.h>

#include <gmock/gmock.h>

#include <random>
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

/// Compiles the node "product" of [m, k] by [k, n], in int8.
hal::Program compileProduct(const hal::Target &target, int m, int n, int k) {
  constexpr std::string_view kModel = R"(
    !lhs = tensor<{m}x{k}xi32>
    !rhs = tensor<{k}x{n}xi32>
    !result = tensor<{m}x{n}xi32>
    func.func @main(%a: tensor<{m}x{k}xi8>, %b: tensor<{k}x{n}xi8>) -> !result {{
      %lhs = tn.map "cast" %a : (tensor<{m}x{k}xi8>) -> !lhs loc("product"("MatMul"))
      %rhs = tn.map "cast" %b : (tensor<{k}x{n}xi8>) -> !rhs loc("product"("MatMul"))
      %result = tn.contract %lhs, %rhs {{
        lhs_batch = array<i64>, rhs_batch = array<i64>,
        lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>
      }} : (!lhs, !rhs) -> !result loc("product"("MatMul"))
      return %result : !result
    }})";
  hal::CompileRequest request{.model = fmt::format("{}tenon-{}.mlir", testing::TempDir(), getpid()),
                              .targets = {target}};
  must(hal::writeFileAtomically(
      request.model, fmt::format(kModel, fmt::arg("m", m), fmt::arg("n", n), fmt::arg("k", k))));
  hal::Result<hal::Compilation> compiled = must(hal::loadCompiler())->compile(request);
  std::filesystem::remove(request.model);
  return must(std::move(compiled)).program;
}

struct Outcome {
  sdk::Counters counters;
  std::vector<std::byte> result;
};

/// On the same random inputs each time.
hal::Result<Outcome> run(const hal::Program &program, uint32_t flags = 0) {
  TENON_TRY_ASSIGN(hal::Executor executor,
                   hal::Executor::create(program, registry(), {.threads = 1, .flags = flags}));
  std::vector<hal::Tensor> inputs, outputs;
  for (const hal::Program::Input &input : program.inputs) {
    inputs.push_back({input.type, std::vector<std::byte>(input.ranges.front().size)});
    std::minstd_rand random(inputs.size());
    std::ranges::generate(inputs.back().data, [&] { return std::byte(random()); });
  }
  hal::RunProfile profile;
  TENON_TRY(executor.run(inputs, outputs, &profile));
  return Outcome{profile.totals.front(),
                 outputs.empty() ? std::vector<std::byte>() : outputs[0].data};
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
  // Gemmini has no vector engine to which the compiler could give a skinny product.
  hal::Target gemmini = target("npu:systolic", {{"matrix.rows", "8"},
                                                {"matrix.columns", "8"},
                                                {"vector.lanes", "1"},
                                                {"dram.bytes_per_cycle", "1MiB"},
                                                {"dram.core_bytes_per_cycle", "1MiB"},
                                                {"dram.latency_cycles", "0"},
                                                {"dma.in.bytes_per_cycle", "1MiB"},
                                                {"dma.out.bytes_per_cycle", "1MiB"}});
  for (const auto &[m, n, k, expected] : cases) {
    sdk::Counters counters =
        must(run(compileProduct(gemmini, m, n, k), TENON_OPEN_TIMING_ONLY)).counters;
    EXPECT_EQ(counters.at("macs"), int64_t{m} * n * k);
    double ratio = counters.at("cycles") / expected;
    EXPECT_NEAR(ratio, 1, 0.06) << m << 'x' << n << 'x' << k;
    RecordProperty(fmt::format("ratio_{}x{}x{}", m, n, k), fmt::format("{:.3f}", ratio));
  }
}

/// Removes each wait of a compiled product in turn. The checker must object whenever the result
/// changes, and also finds races that this run's order hides.
void mutateWaits(const hal::Target &chip) {
  hal::Program program = compileProduct(chip, 192, 160, 320);
  ASSERT_EQ(program.executables.size(), 1);
  const std::vector<std::byte> expected = must(run(program)).result;
  const sim::Code code = sim::decode(program.executables.front().binary);

  size_t exposed = 0, hidden = 0;
  for (size_t index = 0; index < code.instructions.size(); ++index) {
    if (!std::holds_alternative<sim::Wait>(code.instructions[index]))
      continue;
    SCOPED_TRACE(fmt::format("without instruction {} on {}", index, chip.name()));
    sim::Code mutant = code;
    mutant.instructions.erase(mutant.instructions.begin() + index);
    const std::vector<std::byte> binary = sim::encode(mutant);
    program.executables.front().binary = binary;
    bool isWrong = must(run(program, TENON_OPEN_UNCHECKED)).result != expected;
    hal::Result<Outcome> checked = run(program, TENON_OPEN_TIMING_ONLY);
    if (checked) {
      EXPECT_FALSE(isWrong);
      continue;
    }
    ++(isWrong ? exposed : hidden);
    EXPECT_THAT(checked.error().message,
                testing::ContainsRegex("in 'product.*: (race|unwritten read): instruction [0-9]+"));
  }
  EXPECT_GE(exposed, 2) << chip.name();
  testing::Test::RecordProperty(chip.name(), fmt::format("{} exposed, {} hidden", exposed, hidden));
}

// The memories are small, so that buffers are reused.
TEST(Mutation, RemovingANeededWaitIsCaught) {
  mutateWaits(target("npu:datacenter", {{"cores", "2"},
                                        {"scratchpad.l1.bytes", "16KiB"},
                                        {"scratchpad.lhs.bytes", "4KiB"},
                                        {"scratchpad.rhs.bytes", "4KiB"},
                                        {"scratchpad.accumulator.bytes", "16KiB"},
                                        {"scratchpad.vector_buffer.bytes", "16KiB"}}));
  mutateWaits(target("npu:systolic", {{"scratchpad.scratchpad.bytes", "16KiB"},
                                      {"scratchpad.accumulator.bytes", "16KiB"}}));
  mutateWaits(target("npu:micro", {}));
}

} // namespace
} // namespace tenon::npu
