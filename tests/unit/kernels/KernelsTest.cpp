#include "core/tn/Ops.h"
#include "tests/unit/kernels/RandomGraph.h"
#include "tests/unit/kernels/RandomNetwork.h"

#include <cmath>

using namespace mlir;

namespace tenon::test {
namespace {

using hal::FusionLevel;

struct TestedTarget {
  const char *name;
  /// A GPU's own compiler takes far longer for a kernel than Tenon does.
  uint32_t graphs;
  uint32_t networks;
  /// OpenCL allows 16 in a power, and Vulkan more.
  double unitsInLastPlace;
};

class Kernels : public testing::TestWithParam<TestedTarget> {};

TEST_P(Kernels, RandomGraphsMatchTheEvaluator) {
  for (const uint32_t seed : seeds(GetParam().graphs)) {
    Graph graph;
    generateRandomGraph(graph, seed);
    ASSERT_TRUE(graph.matchesAtEveryLevel(GetParam().name, 1e-4)) << "seed " << seed;
  }
}

TEST_P(Kernels, RandomNetworksAreStitchedAndMatchTheEvaluator) {
  std::map<FusionLevel, size_t> steps;
  for (const uint32_t seed : seeds(GetParam().networks)) {
    Graph graph;
    const double tolerance = generateRandomNetwork(graph, seed);
    ASSERT_TRUE(graph.matchesAtEveryLevel(GetParam().name, tolerance)) << "seed " << seed;
    for (const FusionLevel level : kFusionLevels)
      steps[level] += graph.stepCount(level);
  }
  EXPECT_LT(steps[FusionLevel::Loop], steps[FusionLevel::None]);
  EXPECT_LT(steps[FusionLevel::Stitch], steps[FusionLevel::Loop]);
  EXPECT_LT(steps[FusionLevel::All], steps[FusionLevel::Loop]);
}

SmallVector<Type> elementTypes(Builder &builder) {
  SmallVector<Type> types = {builder.getI1Type(), builder.getF16Type(), builder.getBF16Type(),
                             builder.getF32Type(), builder.getF64Type()};
  for (const unsigned bits : {8, 16, 32, 64})
    types.append({builder.getIntegerType(bits), builder.getIntegerType(bits, /*isSigned=*/false)});
  return types;
}

/// Every pair of awkward values appears at some position of the `first` and the other tensor.
HostTensor awkwardValues(Type element, bool first) {
  const std::array values = {0.0,   1.0,    -1.0,  0.5, -2.5,  3.0,      -7.0,      20.25,
                             127.0, -128.0, 300.0, 3e9, -1e19, HUGE_VAL, -HUGE_VAL, std::nan("")};
  const auto count = static_cast<int64_t>(values.size());
  HostTensor tensor(RankedTensorType::get({count * count}, element));
  for (const int64_t index : llvm::seq(tensor.size()))
    tensor.set(index, values.at(first ? index / count : index % count));
  return tensor;
}

double lastPlaceOf(Type element) {
  auto type = dyn_cast<FloatType>(element);
  return std::ldexp(2.0, type ? -static_cast<int>(type.getFPMantissaWidth()) : -53);
}

TEST_P(Kernels, EveryOperationOfEveryTypeMatchesTheEvaluator) {
  for (size_t index = 0;; ++index) {
    Graph graph;
    ImplicitLocOpBuilder &builder = graph.builder();
    const SmallVector<Type> types = elementTypes(builder);
    if (index == types.size())
      break;
    const Value x = graph.addInput(awkwardValues(types[index], /*first=*/true));
    const Value y = graph.addInput(awkwardValues(types[index], /*first=*/false));

    SmallVector<Value> outputs;
    for (const auto kind : llvm::enum_seq(tn::MapKind::Add, tn::MapKind::Select,
                                          llvm::force_iteration_on_noniterable_enum))
      if (tn::isDefinedOn(kind, types[index]))
        outputs.push_back(
            tn::MapOp::create(builder, kind, ValueRange({x, y}).take_back(tn::operandCount(kind))));
    for (const Type type : types)
      outputs.push_back(
          tn::MapOp::create(builder, tn::withElementType(x.getType(), type), tn::MapKind::Cast, x));
    if (!types[index].isInteger(1))
      for (const bool descending : {false, true})
        outputs.push_back(tn::SortOp::create(builder, y, 0, descending));
    graph.finish(outputs);
    // A GPU computes 16-bit floats in f32 too.
    const double units =
        types[index].isF32() || types[index].isF64() ? GetParam().unitsInLastPlace : 4;
    EXPECT_TRUE(graph.matchesEvaluator(GetParam().name, FusionLevel::All,
                                       units * lastPlaceOf(types[index]),
                                       /*relativeToLargest=*/false));
  }
}

Value splatLike(ImplicitLocOpBuilder &builder, Value like, int64_t number) {
  auto type = cast<ShapedType>(like.getType());
  return tn::ConstantOp::create(
      builder,
      DenseElementsAttr::get(type, APInt(64, number).trunc(type.getElementTypeBitWidth())));
}

/// Where a GPU's own functions lose digits: near 1, beside a large lane, and in exact powers.
TEST_P(Kernels, FunctionsKeepTheirDigits) {
  Graph graph;
  ImplicitLocOpBuilder &builder = graph.builder();
  auto input = [&](ArrayRef<double> values) {
    HostTensor tensor(RankedTensorType::get(std::ssize(values), builder.getF32Type()));
    for (auto [index, value] : llvm::enumerate(values))
      tensor.set(static_cast<int64_t>(index), value);
    return graph.addInput(tensor);
  };
  auto map = [&](tn::MapKind kind, ValueRange inputs) -> Value {
    return tn::MapOp::create(builder, kind, inputs);
  };
  const Value angles = input({1e-4, 1e-30, 1, 1e9});
  const Value nearOne = input({0.9999999, 0.999998, 1.00001, 0.99});
  const Value powers = map(tn::MapKind::Pow, {input({5, 7, 5, -3}), input({2, 1, 10, 5})});
  const Type integers = tn::withElementType(powers.getType(), builder.getI32Type());
  graph.finish({map(tn::MapKind::Sin, angles), map(tn::MapKind::Cos, angles),
                map(tn::MapKind::Log, nearOne),
                map(tn::MapKind::Pow, {nearOne, input({1e7, 5e5, 1e5, 100.5})}),
                tn::MapOp::create(builder, integers, tn::MapKind::Cast, powers)});
  EXPECT_TRUE(
      graph.matchesEvaluator(GetParam().name, FusionLevel::All,
                             GetParam().unitsInLastPlace * lastPlaceOf(builder.getF32Type()),
                             /*relativeToLargest=*/false));
}

/// A device's compiler may narrow such a comparison again, and one has got that wrong.
TEST_P(Kernels, WidenedIntegersCompareWithConstants) {
  Graph graph;
  ImplicitLocOpBuilder &builder = graph.builder();
  SmallVector<Value> outputs;
  for (const Type narrow : elementTypes(builder)) {
    if (!narrow.isInteger() || narrow.isInteger(1) || narrow.isInteger(64))
      continue;
    const Value x = graph.addInput(awkwardValues(narrow, /*first=*/true));
    const Type wide = builder.getIntegerType(narrow.isInteger(32) ? 64 : 32);
    const Value widened =
        tn::MapOp::create(builder, tn::withElementType(x.getType(), wide), tn::MapKind::Cast, x);
    for (const tn::MapKind kind : {tn::MapKind::Lt, tn::MapKind::Ge, tn::MapKind::Eq})
      for (const int64_t number : {0, -7, 300})
        outputs.push_back(tn::MapOp::create(
            builder, kind, ValueRange{widened, splatLike(builder, widened, number)}));
  }
  graph.finish(outputs);
  EXPECT_TRUE(
      graph.matchesEvaluator(GetParam().name, FusionLevel::All, 0, /*relativeToLargest=*/false));
}

/// In f16 itself, a sum of ones would stop growing at 2048.
TEST_P(Kernels, HalfPrecisionSumsAccumulateInSinglePrecision) {
  Graph graph;
  ImplicitLocOpBuilder &builder = graph.builder();
  HostTensor ones(RankedTensorType::get({5000, 20}, builder.getF16Type()));
  for (const int64_t index : llvm::seq(ones.size()))
    ones.set(index, 1.0);
  const Value x = graph.addInput(ones);
  const SmallVector<int64_t> none;
  const SmallVector<int64_t> rows = {0};
  graph.finish({tn::ReduceOp::create(builder, tn::ReduceKind::Sum, x, rows),
                tn::ContractOp::create(builder, x, x, none, none, rows, rows)});
  EXPECT_TRUE(
      graph.matchesEvaluator(GetParam().name, FusionLevel::Loop, 0, /*relativeToLargest=*/false));
}

INSTANTIATE_TEST_SUITE_P(Targets, Kernels,
                         testing::Values(TestedTarget{"cpu", 60, 20, 4},
                                         TestedTarget{"npu", 60, 20, 4},
                                         TestedTarget{"opencl", 4, 1, 16},
                                         TestedTarget{"vulkan", 10, 4, 16}),
                         [](const auto &info) { return std::string(info.param.name); });

} // namespace
} // namespace tenon::test
