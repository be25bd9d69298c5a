// Compiles loop-level kernels with the cpu plugin, and runs them.
#include "Fixture.h"

#include "core/legalize/Passes.h"
#include "hal/Files.h"
#include "hal/Library.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/FileUtilities.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <bit>
#include <cmath>

using namespace mlir;

namespace tenon {
namespace {

using KernelFunction = void (*)(void *const *buffers, int64_t part, int64_t parts);

/// An odd length, so that LLVM must split and widen the vectors.
constexpr size_t kLanes = 19;

class CpuKernel : public BackendTest {
protected:
  CpuKernel() : BackendTest(CPU_PLUGIN) {
    context.loadDialect<arith::ArithDialect, math::MathDialect, memref::MemRefDialect,
                        scf::SCFDialect, vector::VectorDialect>();
  }

  std::string compile(const std::string &function) {
    Backends backends;
    backends.add(load());
    auto kernel = parse("module attributes {exec.device = 0} {" + function + "}");
    PassManager passes(&context);
    passes.addPass(createLegalizePass(backends));
    passes.addPass(createEmitPass(backends, /*cache=*/nullptr));
    if (failed(passes.run(*kernel)))
      throw std::runtime_error(takeDiagnostics());
    EXPECT_EQ(takeDiagnostics(), "");
    return kernel.get()->getAttrOfType<StringAttr>("exec.binary").str();
  }

  static KernelFunction open(const std::string &binary) {
    SmallString<128> path;
    if (llvm::sys::fs::createTemporaryFile("kernel", "so", path))
      throw std::runtime_error("cannot create a temporary file");
    const llvm::FileRemover remover(path);
    EXPECT_TRUE(hal::writeFileAtomically(path.c_str(), binary));
    return reinterpret_cast<KernelFunction>(
        hal::loadEntryPoint(path.c_str(), "tenon_kernel").value());
  }

  /// A kernel in which each part applies `op` to one vector.
  static std::string elementwise(StringRef op, StringRef from, StringRef to) {
    return llvm::formatv(R"(
      func.func @kernel(%in: memref<4000000x{1}>, %out: memref<4000000x{2}>, %part: index,
                        %parts: index) {{
        %lanes = arith.constant {3} : index
        %at = arith.muli %part, %lanes : index
        %x = vector.load %in[%at] : memref<4000000x{1}>, vector<{3}x{1}>
        %y = "{0}"(%x) : (vector<{3}x{1}>) -> vector<{3}x{2}>
        vector.store %y, %out[%at] : memref<4000000x{2}>, vector<{3}x{2}>
        return
      })",
                         op, from, to, kLanes);
  }

  template <typename Out, typename In>
  static std::vector<Out> run(const std::string &binary, std::vector<In> inputs) {
    const size_t count = inputs.size();
    const size_t parts = llvm::divideCeil(count, kLanes);
    inputs.resize(parts * kLanes);
    std::vector<Out> outputs(inputs.size());
    void *buffers[] = {inputs.data(), outputs.data()};
    const KernelFunction kernel = open(binary);
    for (size_t part = 0; part < parts; ++part)
      kernel(buffers, part, parts);
    outputs.resize(count);
    return outputs;
  }

  /// Compares conversions with APFloat's, on the host and on a processor with no extension.
  template <typename Out, typename In>
  void checkConversion(StringRef from, StringRef to, const std::vector<In> &inputs) {
    auto semantics = [&](StringRef name) -> const llvm::fltSemantics & {
      return cast<FloatType>(parseType(name, &context)).getFloatSemantics();
    };
    const llvm::fltSemantics &source = semantics(from);
    const llvm::fltSemantics &result = semantics(to);
    const StringRef op = sizeof(In) < sizeof(Out) ? "arith.extf" : "arith.truncf";
    for (const std::string &features : {hostFeatures, std::string()}) {
      target.machine.properties["features"] = features;
      const std::string binary = compile(elementwise(op, from, to));
      EXPECT_THAT(binary, testing::Not(HasSubstr("libm.so")));
      for (auto [input, output] : llvm::zip(inputs, run<Out>(binary, inputs))) {
        APFloat expected(source, APInt(8 * sizeof(In), input));
        bool isInexact = false;
        expected.convert(result, APFloat::rmNearestTiesToEven, &isInexact);
        const APFloat actual(result, APInt(8 * sizeof(Out), output));
        ASSERT_TRUE(expected.isNaN() ? actual.isNaN() : actual.bitwiseIsEqual(expected))
            << from.str() << std::hex << " " << input << " became " << to.str() << " " << output
            << " with features '" << features << "'";
      }
    }
  }

  const std::string hostFeatures = target.machine.properties.at("features");
};

/// About a million floats of every magnitude and sign, and the special ones.
std::vector<float> sampleFloats() {
  std::vector<float> values = {0.0F, -0.0F, 1, INFINITY, -INFINITY, NAN, 88.72F, 88.73F, 1e-45F};
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 4099)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  return values;
}

/// In units of the last place of the exact answer.
double ulpError(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(actual))
    return actual == rounded || (std::isnan(actual) && std::isnan(rounded)) ? 0 : INFINITY;
  const float magnitude = std::abs(rounded);
  return std::abs(actual - exact) / (std::nextafter(magnitude, INFINITY) - magnitude);
}

TEST_F(CpuKernel, InlineFunctionsAreAccurate) {
  const std::tuple<const char *, double (*)(double), double> functions[] = {
      {"math.exp", std::exp, 2},
      {"math.log", std::log, 2},
      {"math.tanh", std::tanh, 6},
      {"math.erf", std::erf, 5}};
  const std::vector<float> inputs = sampleFloats();
  for (const std::string &features : {hostFeatures, std::string()}) {
    target.machine.properties["features"] = features;
    for (auto [op, exact, bound] : functions) {
      const std::string binary = compile(elementwise(op, "f32", "f32"));
      EXPECT_THAT(binary, testing::Not(HasSubstr("libm.so")));
      std::pair<double, float> worst;
      for (auto [input, output] : llvm::zip(inputs, run<float>(binary, inputs)))
        worst = std::max(worst, {ulpError(output, exact(input)), input});
      EXPECT_LE(worst.first, bound) << op << " of " << worst.second << " with '" << features << "'";
    }
  }
}

TEST_F(CpuKernel, OtherFunctionsComeFromLibm) {
  const std::pair<const char *, double (*)(double)> functions[] = {{"math.exp", std::exp},
                                                                   {"math.log", std::log},
                                                                   {"math.tanh", std::tanh},
                                                                   {"math.erf", std::erf},
                                                                   {"math.sin", std::sin}};
  for (auto [op, exact] : functions) {
    const std::string binary = compile(elementwise(op, "f64", "f64"));
    EXPECT_THAT(binary, HasSubstr("libm.so.6"));
    EXPECT_THAT(run<double>(binary, std::vector{0.3, 7.0}),
                testing::ElementsAre(testing::DoubleEq(exact(0.3)), testing::DoubleEq(exact(7))));
  }
}

TEST_F(CpuKernel, HalfFloatsWidenExactly) {
  const auto inputs = llvm::to_vector_of<uint16_t>(llvm::seq(1 << 16));
  for (const char *half : {"f16", "bf16"}) {
    checkConversion<uint32_t>(half, "f32", std::vector(inputs.begin(), inputs.end()));
    checkConversion<uint64_t>(half, "f64", std::vector(inputs.begin(), inputs.end()));
  }
}

TEST_F(CpuKernel, HalfFloatsRoundToNearestEven) {
  // Every tie of either type is a multiple of 2^12. Take those, and their neighbours.
  std::vector<uint32_t> singles;
  std::vector<uint64_t> doubles;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 13 << 12) {
    const double wide = std::bit_cast<float>(static_cast<uint32_t>(bits));
    for (const int step : {-1, 0, 1}) {
      singles.push_back(bits + step);
      doubles.push_back(std::bit_cast<uint64_t>(wide) + step);
    }
  }
  doubles.push_back(std::bit_cast<uint64_t>(1e300));
  for (const char *half : {"f16", "bf16"}) {
    checkConversion<uint16_t>("f32", half, singles);
    checkConversion<uint16_t>("f64", half, doubles);
  }
}

TEST_F(CpuKernel, LoopsGathersAndReductionsRun) {
  const KernelFunction kernel = open(compile(R"(
    func.func @kernel(%in: memref<6xf32> {exec.constant}, %out: memref<1xf32>, %part: index,
                      %parts: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zeros = arith.constant dense<0.0> : vector<3xf32>
      %all = arith.constant dense<true> : vector<3xi1>
      %lane = vector.step : vector<3xindex>
      %even = arith.addi %lane, %lane : vector<3xindex>
      %sums = scf.for %i = %part to %parts step %c1 iter_args(%sum = %zeros) -> vector<3xf32> {
        %x = vector.gather %in[%i] [%even], %all, %zeros
            : memref<6xf32>, vector<3xindex>, vector<3xi1>, vector<3xf32> into vector<3xf32>
        %s = memref.load %in[%i] : memref<6xf32>
        %scale = vector.broadcast %s : f32 to vector<3xf32>
        %next = vector.fma %x, %scale, %sum : vector<3xf32>
        scf.yield %next : vector<3xf32>
      }
      %total = vector.reduction <add>, %sums : vector<3xf32> into f32
      memref.store %total, %out[%c0] : memref<1xf32>
      return
    })"));
  float in[] = {1, 2, 3, 4, 5, 6};
  float out = 0;
  void *buffers[] = {in, &out};
  kernel(buffers, 0, 2);
  EXPECT_EQ(out, 1 * (1 + 3 + 5) + 2 * (2 + 4 + 6));
}

TEST_F(CpuKernel, ItCompilesForAnotherProcessor) {
  target.machine.properties = {{"triple", "aarch64-unknown-linux-gnu"}, {"features", "+neon"}};
  const std::string binary = compile(elementwise("math.sin", "f32", "f32"));
  constexpr size_t kMachineOffset = 18;
  constexpr uint8_t kAArch64 = 183;
  EXPECT_EQ(static_cast<uint8_t>(binary.at(kMachineOffset)), kAArch64);
}

TEST_F(CpuKernel, AKernelOfAnotherSignatureIsRefused) {
  EXPECT_THAT([&] { compile("func.func @kernel(%part: index) { return }"); },
              testing::ThrowsMessage<std::runtime_error>(
                  HasSubstr("plugin 'cpu': its emitter failed: the module does not define")));
}

TEST_F(CpuKernel, ABadDescriptionIsRefused) {
  sdk::Machine &machine = target.machine;
  machine.properties["features"] = "+warp9";
  EXPECT_THAT(loadError(), HasSubstr("'+warp9' is not a feature of"));
  machine.properties["triple"] = "z80";
  EXPECT_THAT(loadError(), HasSubstr("'z80' is not a 64-bit ELF system that LLVM knows"));
  machine.engines.clear();
  EXPECT_THAT(loadError(), HasSubstr("the description has no vector engine for f32"));
  machine.properties.erase("triple");
  EXPECT_THAT(loadError(), HasSubstr("the description lacks the property 'triple'"));
  machine.clockGhz = 0;
  EXPECT_THAT(loadError(), HasSubstr("the description gives no clock rate"));
}

TEST_F(CpuKernel, CostsFavourTilesThatFillTheVectorUnit) {
  auto backend = load();
  const uint64_t lanes = target.machine.engines[0].findIntrinsic(TENON_TYPE_F32)->n;
  auto perProduct = [&](uint64_t m, uint64_t n) {
    return *backend->cost(TenonTileWork{.type = TENON_TYPE_F32, .m = m, .n = n, .k = 64}) / (m * n);
  };
  EXPECT_LT(perProduct(6, 2 * lanes), perProduct(2, lanes) / 1.5);
  EXPECT_LT(perProduct(6, 2 * lanes), perProduct(12, lanes));
  EXPECT_LT(perProduct(6, 2 * lanes), perProduct(6, lanes + 1));
}

} // namespace
} // namespace tenon
