#include "tests/unit/sim/Fixture.h"

#include <cmath>
#include <limits>

namespace tenon::sim::test {
namespace {

using enum Type;
using enum VectorOp;
using testing::ElementsAre;
using testing::FloatEq;
using testing::IsNan;

using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;
using Halves = std::vector<uint16_t>;
using Bytes = std::vector<int8_t>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int32_t kMin = std::numeric_limits<int32_t>::min();
constexpr int32_t kMax = std::numeric_limits<int32_t>::max();

/// Where `onVectorEngine` puts the result (0) and each source (1 on).
Address slot(size_t index) {
  return at(kVectorBuffer, static_cast<int64_t>(1024 * index));
}

template <typename Result, typename... Sources>
Result onVectorEngine(const Instruction &instruction, size_t count, Sources... sources) {
  Result result(count);
  std::vector<Binding> bindings = {bytesOf(result), bytesOf(sources)...};
  Code code;
  for (size_t index = 1; index < bindings.size(); ++index)
    code.emplace_back(copy(kIn, inBinding(index), slot(index), bindings[index].bytes.size()));
  synchronize(code, kIn, kVectorEngine);
  code.push_back(instruction);
  synchronize(code, kVectorEngine, kOut);
  code.emplace_back(copy(kOut, slot(0), inBinding(0), bindings[0].bytes.size()));
  run(code, bindings);
  return result;
}

template <typename Result>
Result map(VectorOp op, Type from, Type to, const auto &first, const auto &...rest) {
  Map instruction{op,
                  from,
                  to,
                  row(first.size()),
                  contiguous(slot(0)),
                  {contiguous(slot(1)), contiguous(slot(2)), contiguous(slot(3))}};
  return onVectorEngine<Result>(instruction, first.size(), first, rest...);
}

/// Runs `times` products into one accumulator.
template <typename Result, typename Operand>
Result multiply(Type type, int32_t m, int32_t n, int32_t k, Operand lhs, Operand rhs, int times) {
  Result result(m * n);
  std::vector<Binding> bindings = {bytesOf(lhs), bytesOf(rhs), bytesOf(result)};
  Code code = {copy(kIn, inBinding(0), at(kL1), bindings[0].bytes.size()),
               copy(kIn, inBinding(1), at(kL1, 65536), bindings[1].bytes.size())};
  synchronize(code, kIn, kLocal);
  code.emplace_back(copy(kLocal, at(kL1), at(kLhs), bindings[0].bytes.size()));
  code.emplace_back(copy(kLocal, at(kL1, 65536), at(kRhs), bindings[1].bytes.size()));
  synchronize(code, kLocal, kMatrixEngine);
  for (int time = 0; time < times; ++time)
    code.emplace_back(Matmul{type, time > 0, m, n, k, at(kAccumulator), at(kLhs), at(kRhs)});
  synchronize(code, kMatrixEngine, kLocal);
  code.emplace_back(copy(kLocal, at(kAccumulator), slot(0), bindings[2].bytes.size()));
  synchronize(code, kLocal, kOut);
  code.emplace_back(copy(kOut, slot(0), inBinding(2), bindings[2].bytes.size()));
  run(code, bindings);
  return result;
}

TEST(Matrix, AddsRoundedProductsInOrder) {
  constexpr int kM = 13, kN = 47, kK = 29;
  float angle = 0;
  auto draw = [&] { return std::sin(++angle); };
  Floats lhs(kM * kK), rhs(kK * kN), expected(kM * kN);
  std::ranges::generate(lhs, draw);
  std::ranges::generate(rhs, draw);
  for (int i = 0; i < kM * kN; ++i) {
    for (int k = 0; k < 2 * kK; ++k) {
      float product = lhs[i / kN * kK + k % kK] * rhs[k % kK * kN + i % kN];
      expected[i] += product;
    }
  }
  EXPECT_EQ(multiply<Floats>(Fp32, kM, kN, kK, lhs, rhs, 2), expected);
}

TEST(Matrix, WidensNarrowTypes) {
  EXPECT_THAT(multiply<Ints>(Int8, 1, 2, 2, Bytes{-128, 127}, Bytes{-128, 1, 127, 2}, 1),
              ElementsAre(32513, 126));
  // [2048, 1] x [1, 1], which neither type can hold.
  EXPECT_THAT(multiply<Floats>(Fp16, 1, 1, 2, Halves{0x6800, 0x3C00}, Halves{0x3C00, 0x3C00}, 1),
              ElementsAre(2049));
  EXPECT_THAT(multiply<Floats>(Bf16, 1, 1, 2, Halves{0x4500, 0x3F80}, Halves{0x3F80, 0x3F80}, 1),
              ElementsAre(2049));
}

TEST(Vector, FloatArithmetic) {
  auto apply = [](VectorOp op, float x, float y = 0) {
    return map<Floats>(op, Fp32, Fp32, Floats{x}, Floats{y})[0];
  };
  EXPECT_EQ(apply(Add, 3, 2), 5);
  EXPECT_EQ(apply(Sub, 3, 2), 1);
  EXPECT_EQ(apply(Mul, 3, 2), 6);
  EXPECT_EQ(apply(Div, 3, 2), 1.5);
  EXPECT_EQ(apply(Pow, -3, 2), 9);
  EXPECT_EQ(apply(Neg, 3), -3);
  EXPECT_EQ(apply(Abs, -0.5), 0.5);
  EXPECT_EQ(apply(Sqrt, 9), 3);
  EXPECT_EQ(apply(Floor, -1.5), -2);
  EXPECT_EQ(apply(Ceil, -1.5), -1);
  EXPECT_EQ(apply(Round, 2.5), 2);
  EXPECT_EQ(apply(Round, 3.5), 4);
  EXPECT_THAT(apply(Exp, 1), FloatEq(2.7182818F));
  EXPECT_THAT(apply(Log, 2), FloatEq(0.69314718F));
  EXPECT_THAT(apply(Tanh, 1), FloatEq(0.76159416F));
  EXPECT_THAT(apply(Erf, 1), FloatEq(0.84270079F));
}

TEST(Vector, ExtremaPropagateNan) {
  Floats x = {1, kNan, 1}, y = {2, 1, kNan};
  EXPECT_THAT(map<Floats>(Max, Fp32, Fp32, x, y), ElementsAre(2, IsNan(), IsNan()));
  EXPECT_THAT(map<Floats>(Min, Fp32, Fp32, x, y), ElementsAre(1, IsNan(), IsNan()));
}

TEST(Vector, IntegersWrap) {
  EXPECT_THAT(map<Ints>(Add, Int32, Int32, Ints{kMax}, Ints{1}), ElementsAre(kMin));
  EXPECT_THAT(map<Bytes>(Mul, Int8, Int8, Bytes{100, -3}, Bytes{2, 3}), ElementsAre(-56, -9));
  EXPECT_THAT(map<Ints>(Div, Int32, Int32, Ints{-7, 5, kMin}, Ints{2, 0, -1}),
              ElementsAre(-3, 0, kMin));
}

TEST(Vector, Comparisons) {
  auto compare = [](VectorOp op) {
    return map<Bytes>(op, Fp32, Bool, Floats{1, 2, 3, kNan}, Floats{2, 2, 2, 2});
  };
  EXPECT_THAT(compare(Equal), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(compare(NotEqual), ElementsAre(1, 0, 1, 1));
  EXPECT_THAT(compare(Less), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(compare(LessEqual), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(compare(Greater), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(compare(GreaterEqual), ElementsAre(0, 1, 1, 0));
}

TEST(Vector, Logic) {
  Bytes x = {0, 0, 2, 2}, y = {0, 1, 0, 1};
  EXPECT_THAT(map<Bytes>(And, Bool, Bool, x, y), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(map<Bytes>(Or, Int8, Int8, x, y), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(map<Bytes>(Xor, Bool, Bool, x, y), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(map<Bytes>(Not, Bool, Bool, x), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(map<Bytes>(Not, Int8, Int8, x), ElementsAre(-1, -1, -3, -3));
  EXPECT_THAT(map<Floats>(Select, Fp32, Fp32, Bytes{1, 0}, Floats{1, 2}, Floats{3, 4}),
              ElementsAre(1, 4));
}

TEST(Vector, CastsTruncateAndSaturate) {
  Floats x = {-1.9F, 0.5F, 3e9F, -3e9F, kNan, 0};
  EXPECT_THAT(map<Ints>(Cast, Fp32, Int32, x), ElementsAre(-1, 0, kMax, kMin, 0, 0));
  EXPECT_THAT(map<Bytes>(Cast, Fp32, Int8, x), ElementsAre(-1, 0, 127, -128, 0, 0));
  EXPECT_THAT(map<Bytes>(Cast, Fp32, Bool, x), ElementsAre(1, 1, 1, 1, 1, 0));
  EXPECT_THAT(map<Bytes>(Cast, Int32, Int8, Ints{300}), ElementsAre(44));
  EXPECT_THAT(map<Bytes>(Cast, Int32, Bool, Ints{256}), ElementsAre(1));
  EXPECT_THAT(map<Floats>(Cast, Int8, Fp32, Bytes{-3, 4}), ElementsAre(-3, 4));
}

TEST(Vector, NarrowFloatsRoundToNearestEven) {
  EXPECT_THAT(map<Halves>(Cast, Fp32, Fp16, Floats{2049, 2051, 1e6}),
              ElementsAre(0x6800, 0x6802, 0x7C00));
  EXPECT_THAT(map<Halves>(Cast, Fp32, Bf16, Floats{257, 259, kNan}),
              ElementsAre(0x4380, 0x4382, 0x7FC0));
}

TEST(Vector, FillsAndBroadcasts) {
  EXPECT_THAT(onVectorEngine<Halves>(Fill{Fp16, 0x3C00, row(2), contiguous(slot(0))}, 2),
              ElementsAre(0x3C00, 0x3C00));
  Map outerSum{Add,
               Int32,
               Int32,
               {1, 1, 2, 3},
               {slot(0), {0, 0, 3, 1}},
               {View{slot(1), {0, 0, 1, 0}}, View{slot(2), {0, 0, 0, 1}}}};
  EXPECT_THAT(onVectorEngine<Ints>(outerSum, 6, Ints{10, 20}, Ints{1, 2, 3}),
              ElementsAre(11, 12, 13, 21, 22, 23));
}

TEST(Vector, ReducesAnyDimensions) {
  auto reduce = [](VectorOp op, Extents to) {
    Extents from = {1, 2, 2, 2};
    Reduce instruction{
        op, Fp32, to, from, {slot(0), denseStrides(to)}, {slot(1), denseStrides(from)}};
    return onVectorEngine<Floats>(instruction, elementCount(to), Floats{1, 2, 3, 4, 5, 6, 7, 8});
  };
  EXPECT_THAT(reduce(Add, {1, 1, 2, 1}), ElementsAre(14, 22));
  EXPECT_THAT(reduce(Mul, {1, 1, 1, 1}), ElementsAre(40320));
  EXPECT_THAT(reduce(Max, {1, 2, 1, 2}), ElementsAre(3, 4, 7, 8));
  EXPECT_THAT(reduce(Min, {1, 2, 2, 1}), ElementsAre(1, 3, 5, 7));
}

TEST(Dma, FollowsAnyStrides) {
  auto load = [](int64_t first, Strides strides) {
    Ints source = {0, 1, 2, 3, 4, 5}, result(6);
    Code code = {
        Dma{kIn, Int32, {1, 1, 3, 2}, {slot(0), {0, 0, 2, 1}}, {inBinding(0, 4 * first), strides}}};
    synchronize(code, kIn, kOut);
    code.emplace_back(copy(kOut, slot(0), inBinding(1), 24));
    run(code, {bytesOf(source), bytesOf(result)});
    return result;
  };
  EXPECT_THAT(load(0, {0, 0, 1, 3}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(load(5, {0, 0, -2, -1}), ElementsAre(5, 4, 3, 2, 1, 0));
  EXPECT_THAT(load(1, {0, 0, 0, 1}), ElementsAre(1, 2, 1, 2, 1, 2));
  EXPECT_THAT(load(0, {0, 0, 1, 1}), ElementsAre(0, 1, 1, 2, 2, 3));
}

TEST(Synchronization, EveryWaitMatters) {
  View buffer = contiguous(slot(0));
  Code code = {copy(kIn, inBinding(0), slot(0), 65536)};
  synchronize(code, kIn, kVectorEngine);
  code.emplace_back(Map{Neg, Int8, Int8, row(65536), buffer, {buffer}});
  synchronize(code, kVectorEngine, kOut);
  code.emplace_back(copy(kOut, slot(0), inBinding(0), 65536));
  auto firstValue = [](const Code &variant) {
    Bytes data(65536, 5);
    run(variant, {bytesOf(data)});
    return data[0];
  };
  EXPECT_EQ(firstValue(code), -5);
  for (int wait : {2, 5}) {
    Code mutant = code;
    mutant.erase(mutant.begin() + wait);
    EXPECT_NE(firstValue(mutant), -5) << "without instruction " << wait;
  }
}

TEST(Synchronization, AnEngineSeesItsOwnWrites) {
  Chip chip = datacenter();
  chip.dmas[0].routes.push_back({kL1, kDram});
  Bytes data = {5, 0};
  run({copy(kIn, inBinding(0), at(kL1), 1), copy(kIn, at(kL1), inBinding(0, 1), 1)},
      {bytesOf(data)}, 1, chip);
  EXPECT_THAT(data, ElementsAre(5, 5));
}

TEST(ScalarUnit, Arithmetic) {
  // The result is seen as the position of a store.
  auto evaluate = [](ScalarOp op, int64_t lhs, int64_t rhs) {
    Bytes data(64);
    run({Constant{1, lhs}, Constant{2, rhs}, Arithmetic{op, 3, 1, 2},
         copy(kOut, slot(0), inBinding(0, 32, 3), 1)},
        {bytesOf(data)});
    return std::ranges::min_element(data) - data.begin() - 32;
  };
  EXPECT_EQ(evaluate(ScalarOp::Add, -7, 2), -5);
  EXPECT_EQ(evaluate(ScalarOp::Sub, -7, 2), -9);
  EXPECT_EQ(evaluate(ScalarOp::Mul, -7, 2), -14);
  EXPECT_EQ(evaluate(ScalarOp::Div, -7, 2), -3);
  EXPECT_EQ(evaluate(ScalarOp::Rem, -7, 2), -1);
  EXPECT_EQ(evaluate(ScalarOp::Min, -7, 2), -7);
  EXPECT_EQ(evaluate(ScalarOp::Max, -7, 2), 2);
}

TEST(ScalarUnit, CoresLoopAndBranch) {
  // Core c stores to c, c + 3, ... below 7: a 1 if it is core 0, else a 2.
  Code code = {CoreId{1}, IfEqual{1, kZero}, fill(1, 1), Else{}, fill(1, 2), End{}};
  synchronize(code, kVectorEngine, kOut);
  code.insert(code.end(), {Constant{2, 7}, Constant{3, 3}, Loop{4, 1, 2, 3},
                           copy(kOut, slot(0), inBinding(0, 0, 4), 1), End{}});
  Bytes data(8);
  run(code, {bytesOf(data)}, 2);
  EXPECT_THAT(data, ElementsAre(1, 2, 0, 1, 2, 0, 1, 0));
}

} // namespace
} // namespace tenon::sim::test
