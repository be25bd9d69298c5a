#include "tests/unit/sim/Fixture.h"

#include <cmath>
#include <limits>

namespace tenon::sim::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::IsNan;

/// The elements of an operand, and the name of their type.
template <typename Element, Type Kind>
struct Values : std::vector<Element> {
  using std::vector<Element>::vector;
  static constexpr std::string_view kType = nameOf(Kind);
};

using Fp32 = Values<float, Type::Fp32>;
using Fp16 = Values<uint16_t, Type::Fp16>;
using Bf16 = Values<uint16_t, Type::Bf16>;
using Int64 = Values<int64_t, Type::Int64>;
using Int32 = Values<int32_t, Type::Int32>;
using Int16 = Values<int16_t, Type::Int16>;
using Int8 = Values<int8_t, Type::Int8>;
using Uint8 = Values<uint8_t, Type::Uint8>;
using Bool = Values<uint8_t, Type::Bool>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int32_t kMin = std::numeric_limits<int32_t>::min();
constexpr int32_t kMax = std::numeric_limits<int32_t>::max();
constexpr int64_t kMin64 = std::numeric_limits<int64_t>::min();

/// One memory, `sram`, serves all its engines.
const Chip &smallChip() {
  static const Chip chip = [] {
    Chip micro = preset("micro", {{"vector.floats", true}, {"scratchpad.sram.bytes", 65536}});
    micro.energy.reset();
    micro.matrix.rates = datacenter().matrix.rates;
    return micro;
  }();
  return chip;
}

/// Runs `code`, which leaves the result at sram(0). Source i, from 1, is binding i, and is at
/// sram(8192 i) too.
template <typename Result>
Result compute(std::string_view engine, const std::string &code, size_t count, auto... sources) {
  Result result(count);
  std::vector<Binding> bindings = {output(result), input(sources)...};
  std::string text;
  for (size_t index = 1; index < bindings.size(); ++index)
    text += copy("in", fmt::format("dram.{}(0)", index), fmt::format("sram({})", 8192 * index),
                 bindings[index].bytes.size());
  text += (engine == "in" ? "" : order("in", engine)) + code + "\n" + order(engine, "out");
  run(text + copy("out", "sram(0)", "dram.0(0)", bindings[0].bytes.size()), bindings, smallChip());
  return result;
}

template <typename Result, typename First, typename... Rest>
Result map(std::string_view op, const First &first, const Rest &...rest) {
  std::string code = fmt::format("map {}, [{}], {} sram(0)[1]", op, first.size(), Result::kType);
  int offset = 0;
  for (std::string_view type : {First::kType, Rest::kType...})
    code += fmt::format(", {} sram({})[1]", type, offset += 8192);
  return compute<Result>("vector", code, first.size(), first, rest...);
}

/// Runs `times` products into one accumulator.
template <typename Result, typename Operand>
Result multiply(int m, int n, int k, const Operand &lhs, const Operand &rhs, int times = 1) {
  std::string code;
  for (int time = 0; time < times; ++time)
    code += fmt::format("matmul {}, {}, {}, {}, sram(0), sram(8192), sram(16384), {}\n",
                        Operand::kType, m, n, k, time == 0 ? "set" : "add");
  return compute<Result>("matrix", code, m * n, lhs, rhs);
}

TEST(Matrix, AddsRoundedProductsInOrder) {
  constexpr int kM = 15, kN = 63, kK = 29;
  float angle = 0;
  auto draw = [&] { return std::sin(++angle); };
  Fp32 lhs(kM * kK), rhs(kK * kN), expected(kM * kN);
  std::ranges::generate(lhs, draw);
  std::ranges::generate(rhs, draw);
  for (int i = 0; i < kM * kN; ++i) {
    for (int k = 0; k < 2 * kK; ++k) {
      float product = lhs[i / kN * kK + k % kK] * rhs[k % kK * kN + i % kN];
      expected[i] += product;
    }
  }
  EXPECT_EQ(multiply<Fp32>(kM, kN, kK, lhs, rhs, 2), expected);
}

TEST(Matrix, WidensNarrowTypes) {
  EXPECT_THAT(multiply<Int32>(1, 2, 2, Int8{-128, 127}, Int8{-128, 1, 127, 2}),
              ElementsAre(32513, 126));
  // [2048, 1] x [1, 1], which neither type can hold.
  EXPECT_THAT(multiply<Fp32>(1, 1, 2, Fp16{0x6800, 0x3C00}, Fp16{0x3C00, 0x3C00}),
              ElementsAre(2049));
  EXPECT_THAT(multiply<Fp32>(1, 1, 2, Bf16{0x4500, 0x3F80}, Bf16{0x3F80, 0x3F80}),
              ElementsAre(2049));
}

TEST(Vector, FloatArithmetic) {
  auto apply = [](std::string_view op, auto... x) { return map<Fp32>(op, Fp32{float(x)}...)[0]; };
  EXPECT_EQ(apply("add", 3, 2), 5);
  EXPECT_EQ(apply("sub", 3, 2), 1);
  EXPECT_EQ(apply("mul", 3, 2), 6);
  EXPECT_EQ(apply("div", 3, 2), 1.5);
  EXPECT_EQ(apply("pow", -3, 2), 9);
  EXPECT_EQ(apply("mac", 4097, 4097, -16785408), 0) << "the product is rounded first";
  EXPECT_EQ(apply("neg", 3), -3);
  EXPECT_EQ(apply("abs", -0.5), 0.5);
  EXPECT_EQ(apply("sqrt", 9), 3);
  EXPECT_EQ(apply("floor", -1.5), -2);
  EXPECT_EQ(apply("ceil", -1.5), -1);
  EXPECT_EQ(apply("round", 2.5), 2);
  EXPECT_EQ(apply("round", 3.5), 4);
  EXPECT_THAT(apply("exp", 1), FloatEq(2.7182818F));
  EXPECT_THAT(apply("log", 2), FloatEq(0.69314718F));
  EXPECT_THAT(apply("tanh", 1), FloatEq(0.76159416F));
  EXPECT_THAT(apply("erf", 1), FloatEq(0.84270079F));
}

TEST(Vector, ExtremaPropagateNan) {
  Fp32 x = {1, kNan, 1}, y = {2, 1, kNan};
  EXPECT_THAT(map<Fp32>("max", x, y), ElementsAre(2, IsNan(), IsNan()));
  EXPECT_THAT(map<Fp32>("min", x, y), ElementsAre(1, IsNan(), IsNan()));
}

TEST(Vector, IntegersWrap) {
  EXPECT_THAT(map<Int32>("add", Int32{kMax}, Int32{1}), ElementsAre(kMin));
  EXPECT_THAT(map<Int8>("mul", Int8{100, -3}, Int8{2, 3}), ElementsAre(-56, -9));
  EXPECT_THAT(map<Int32>("div", Int32{-7, 5, kMin}, Int32{2, 0, -1}), ElementsAre(-3, 0, kMin));
  EXPECT_THAT(map<Int64>("div", Int64{kMin64}, Int64{-1}), ElementsAre(kMin64));
  EXPECT_THAT(map<Int64>("abs", Int64{kMin64, kMin64 + 1}), ElementsAre(kMin64, -(kMin64 + 1)));
}

TEST(Vector, WidensSourcesAndNarrowsResults) {
  EXPECT_THAT(map<Int32>("mac", Int8{-128}, Uint8{255}, Int16{-1000}), ElementsAre(-33640));
  // 2048 + 1.5 is nearer to 2050 than to 2048.
  EXPECT_THAT(map<Fp16>("add", Bf16{0x4500}, Fp32{1.5}), ElementsAre(0x6801));
}

TEST(Vector, RequantizesWithHalvesToEvenAndSaturates) {
  auto requantize = [](const Int32 &x, int32_t multiplier, int32_t shift, int8_t offset) {
    return map<Int8>("requantize", x, Int32(x.size(), multiplier), Int32(x.size(), shift),
                     Int8(x.size(), offset));
  };
  EXPECT_THAT(requantize({1, 3, 5, -1, -3, 1000, -1000}, 1 << 30, 31, 10),
              ElementsAre(10, 12, 12, 10, 8, 127, -128));
  EXPECT_THAT(requantize({5, 7, -5, -7}, 1, 2, 0), ElementsAre(1, 2, -1, -2));
  EXPECT_THAT(requantize({7}, 3, -4, 0), ElementsAre(21));
  EXPECT_THAT(requantize({kMin, kMax}, kMin, 99, 0), ElementsAre(1, -1));
}

TEST(Vector, Comparisons) {
  auto compare = [](std::string_view op) {
    return map<Bool>(op, Fp32{1, 2, 3, kNan}, Fp32{2, 2, 2, 2});
  };
  EXPECT_THAT(compare("eq"), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(compare("ne"), ElementsAre(1, 0, 1, 1));
  EXPECT_THAT(compare("lt"), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(compare("le"), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(compare("gt"), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(compare("ge"), ElementsAre(0, 1, 1, 0));
}

TEST(Vector, Logic) {
  Bool p = {0, 0, 2, 2}, q = {0, 1, 0, 1};
  EXPECT_THAT(map<Bool>("and", p, q), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(map<Bool>("xor", p, q), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(map<Bool>("not", p), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(map<Int8>("or", Int8{0, 2}, Int8{1, 1}), ElementsAre(1, 3));
  EXPECT_THAT(map<Int8>("not", Int8{0, 2}), ElementsAre(-1, -3));
  EXPECT_THAT(map<Fp32>("select", Bool{1, 0}, Fp32{1, 2}, Fp32{3, 4}), ElementsAre(1, 4));
}

TEST(Vector, CastsTruncateAndSaturate) {
  Fp32 x = {-1.9F, 0.5F, 3e9F, -3e9F, kNan, 0};
  EXPECT_THAT(map<Int32>("cast", x), ElementsAre(-1, 0, kMax, kMin, 0, 0));
  EXPECT_THAT(map<Int8>("cast", x), ElementsAre(-1, 0, 127, -128, 0, 0));
  EXPECT_THAT(map<Uint8>("cast", x), ElementsAre(0, 0, 255, 0, 0, 0));
  EXPECT_THAT(map<Bool>("cast", x), ElementsAre(1, 1, 1, 1, 1, 0));
  EXPECT_THAT(map<Int64>("cast", Fp32{1e30, -1e30}), ElementsAre(-(kMin64 + 1), kMin64));
  EXPECT_THAT(map<Int8>("cast", Int32{300}), ElementsAre(44));
  EXPECT_THAT(map<Bool>("cast", Int32{256}), ElementsAre(1));
  EXPECT_THAT(map<Fp32>("cast", Int8{-3, 4}), ElementsAre(-3, 4));
}

TEST(Vector, NarrowFloatsRoundToNearestEven) {
  EXPECT_THAT(map<Fp16>("cast", Fp32{2049, 2051, 1e6}), ElementsAre(0x6800, 0x6802, 0x7C00));
  EXPECT_THAT(map<Bf16>("cast", Fp32{257, 259, kNan}), ElementsAre(0x4380, 0x4382, 0x7FC0));
}

TEST(Vector, FillsBroadcastsAndTransposes) {
  EXPECT_THAT(compute<Fp16>("vector", "fill [2], fp16 sram(0)[1], 0x3C00", 2),
              ElementsAre(0x3C00, 0x3C00));
  EXPECT_THAT(
      compute<Int32>(
          "vector",
          "map add, [2, 3], int32 sram(0)[1, 2], int32 sram(8192)[1, 0], int32 sram(16384)[1]", 6,
          Int32{10, 20}, Int32{1, 2, 3}),
      ElementsAre(11, 21, 12, 22, 13, 23));
}

TEST(Vector, ReadsItsSourcesBeforeItWrites) {
  EXPECT_THAT(compute<Fp32>("vector",
                            "map cast, [3], fp32 sram(0)[1], fp32 sram(8192)[1]\n"
                            "map neg, [2], fp32 sram(4)[1], fp32 sram(0)[1]",
                            3, Fp32{1, 2, 3}),
              ElementsAre(1, -1, -2));
}

TEST(Vector, ReducesAnyDimensions) {
  auto reduce = [](std::string_view op, int a, int b, int c) {
    return compute<Fp32>(
        "vector",
        fmt::format(
            "reduce {}, [{}, {}, {}], fp32 sram(0)[{}, {}, 1], [2, 2, 2], fp32 sram(8192)[4, 2, 1]",
            op, a, b, c, b * c, c),
        a * b * c, Fp32{1, 2, 3, 4, 5, 6, 7, 8});
  };
  EXPECT_THAT(reduce("add", 1, 2, 1), ElementsAre(14, 22));
  EXPECT_THAT(reduce("mul", 1, 1, 1), ElementsAre(40320));
  EXPECT_THAT(reduce("max", 2, 1, 2), ElementsAre(3, 4, 7, 8));
  EXPECT_THAT(reduce("min", 2, 2, 1), ElementsAre(1, 3, 5, 7));
  EXPECT_THAT(compute<Int32>("vector", "reduce add, [1], int32 sram(0)[1], [2], int8 sram(8192)[1]",
                             1, Int8{100, 100}),
              ElementsAre(200));
}

TEST(Vector, LooksUpInATable) {
  EXPECT_THAT(compute<Int8>("vector",
                            "gather vector, [3], int8 sram(0)[1], int8 sram(8193)[0], "
                            "int32 sram(16384)[1], 1, 8192, 3",
                            3, Int8{5, 6, 7}, Int32{1, -1, 0}),
              ElementsAre(7, 5, 6));
}

Int32 transfer(const std::string &code) {
  return compute<Int32>("in", code, 6, Int32{0, 1, 2, 3, 4, 5}, Int64{2, 0, 1});
}

TEST(Dma, FollowsAnyStrides) {
  auto load = [](std::string_view source) {
    return transfer(fmt::format("copy in, [3, 2], int32 sram(0)[2, 1], int32 dram.1{}", source));
  };
  EXPECT_THAT(load("(0)[1, 3]"), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(load("(20)[-2, -1]"), ElementsAre(5, 4, 3, 2, 1, 0));
  EXPECT_THAT(load("(4)[0, 1]"), ElementsAre(1, 2, 1, 2, 1, 2));
  EXPECT_THAT(load("(0)[1, 1]"), ElementsAre(0, 1, 1, 2, 2, 3));
}

TEST(Dma, PadsWhatLiesOutsideABox) {
  auto pad = [](std::string_view box) {
    return transfer(
        fmt::format("scalar add, r1, 0, 1\n"
                    "pad in, [2, 3], int32 sram(0)[3, 1], int32 dram.1(-16)[3, 1], {}, -9",
                    box));
  };
  EXPECT_THAT(pad("[r1:r1 + 5, 1:3]"), ElementsAre(-9, -9, -9, -9, 0, 1));
  EXPECT_THAT(pad("[2:1, -4:3]"), testing::Each(-9));
}

TEST(Dma, GathersRowsOrColumns) {
  EXPECT_THAT(transfer("gather in, [3, 2], int32 sram(0)[2, 1], int32 dram.1(0)[0, 1], "
                       "int64 sram(16384)[1, 0], 2, 0, 24"),
              ElementsAre(4, 5, 0, 1, 2, 3));
  EXPECT_THAT(transfer("gather in, [2, 3], int32 sram(0)[3, 1], int32 dram.1(0)[3, 0], "
                       "int64 sram(16384)[0, 1], 1, 0, 24"),
              ElementsAre(2, 0, 1, 5, 3, 4));
}

TEST(ScalarUnit, Arithmetic) {
  // The result is seen as the position of a store.
  auto evaluate = [](std::string_view op) {
    Int8 data(64);
    run(fmt::format("scalar {}, r1, -7, 2\n", op) + fill(1, -1) + order("vector", "out") +
            copy("out", "vector_buffer(0)", "dram.0(32, r1)", 1),
        {output(data)});
    return std::ranges::min_element(data) - data.begin() - 32;
  };
  EXPECT_EQ(evaluate("add"), -5);
  EXPECT_EQ(evaluate("sub"), -9);
  EXPECT_EQ(evaluate("mul"), -14);
  EXPECT_EQ(evaluate("div"), -3);
  EXPECT_EQ(evaluate("rem"), -1);
  EXPECT_EQ(evaluate("min"), -7);
  EXPECT_EQ(evaluate("max"), 2);
}

TEST(Launch, CountsTheSameWhateverItsOptions) {
  // Core c stores to 3 c and the next byte: a 1 if it is core 0, else a 2.
  std::string code = "cores 3\ncore_id r1\nif_equal r1, 0\n" + fill(1, 1) + "else\n" + fill(1, 2) +
                     "end\n" + order("vector", "out") +
                     "scalar mul, r2, r1, 3\nloop r3, r2:r2 + 2\n" +
                     copy("out", "vector_buffer(0)", "dram.0(0, r3)", 1) + "end";
  Int8 data(8);
  Report timed = run(code, {output(data)}, datacenter(), kTimeAlone);
  EXPECT_THAT(data, testing::Each(0));
  for (uint32_t threads : {1, 2, 8}) {
    data.assign(8, 0);
    Report report = run(code, {output(data)}, datacenter(), {.traces = true, .threads = threads});
    EXPECT_THAT(data, ElementsAre(1, 1, 0, 2, 2, 0, 2, 2));
    EXPECT_EQ(report.cycles, timed.cycles);
    EXPECT_EQ(report.energy.total(), timed.energy.total());
  }
}

} // namespace
} // namespace tenon::sim::test
