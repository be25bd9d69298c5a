#include "Support.h"

#include "hal/ShapePolicy.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace tenon::hal::test {
namespace {

/// Plays a caller of a model whose input is int32[batch x length], and a model that allows only
/// `allowedLengths` as a range.
class Caller {
public:
  explicit Caller(SizeRange allowedLengths = {0, 1 << 20}) : allowed_(allowedLengths) {}

  Result<> call(int64_t batch, int64_t length) {
    const Shape shape{batch, length};
    const auto serves = [&](const InputBinding &binding) {
      const Shape &least = binding.least.empty() ? binding.shape : binding.least;
      return std::ranges::equal(least, shape, std::less_equal()) &&
             std::ranges::equal(shape, binding.shape, std::less_equal());
    };
    if (std::ranges::any_of(compiled_, serves))
      return {};
    const Tensor input{{TENON_TYPE_I32, shape}, std::vector<std::byte>(4 * batch * length)};
    TENON_TRY_ASSIGN(const auto choice, policy_.choose({&input, 1}, [&](const auto &bindings) {
      return judge(bindings.at(0));
    }));
    EXPECT_TRUE(serves(choice.bindings.at(0)));
    compiled_.push_back(choice.bindings.at(0));
    notes_.insert(notes_.end(), choice.notes.begin(), choice.notes.end());
    return {};
  }

  /// "LEAST..BOUNDS" for each compilation.
  std::vector<std::string> history() const {
    std::vector<std::string> shapes;
    for (const InputBinding &binding : compiled_)
      shapes.push_back((binding.least.empty() ? "" : formatShape(binding.least) + "..") +
                       formatShape(binding.shape));
    return shapes;
  }

  const std::vector<std::string> &notes() const { return notes_; }

private:
  Result<> judge(const InputBinding &binding) const {
    const int64_t least = binding.least.empty() ? binding.shape[1] : binding.least[1];
    if (binding.shape[1] > 1000)
      return fail("too long");
    if (least != binding.shape[1] &&
        !(allowed_.contains(least) && allowed_.contains(binding.shape[1])))
      return fail("it says no");
    return {};
  }

  SizeRange allowed_;
  ShapePolicy policy_{{{"x", TENON_TYPE_I32, {{{.symbol = "batch"}, {.symbol = "length"}}}}}};
  std::vector<InputBinding> compiled_;
  std::vector<std::string> notes_;
};

TEST(ShapePolicy, BoundsOnlyWhatChanges) {
  Caller caller;
  for (const int64_t length : {5, 5, 7, 16, 17, 128, 129})
    must(caller.call(2, length));
  must(caller.call(3, 0));
  EXPECT_THAT(caller.history(),
              ElementsAre("2x5", "2x1..2x16", "2x1..2x128", "2x1..2x256", "1x0..16x256"));
  EXPECT_THAT(caller.notes(), IsEmpty());
}

TEST(ShapePolicy, CompilesThriceAtMostForLengthsUpTo128) {
  std::vector<int64_t> lengths(128);
  std::iota(lengths.begin(), lengths.end(), 1);
  for (unsigned seed = 0; seed < 50; ++seed) {
    Caller caller;
    for (const int64_t length : lengths)
      must(caller.call(1, length));
    EXPECT_LE(caller.history().size(), 3);
    std::ranges::shuffle(lengths, std::mt19937(seed));
  }
}

TEST(ShapePolicy, FindsTheWidestRangeThatTheModelAllows) {
  Caller caller({3, 77});
  for (const int64_t length : {20, 30, 3, 77})
    must(caller.call(1, length));
  EXPECT_THAT(caller.history(), ElementsAre("1x20", "1x3..1x77"));
  EXPECT_THAT(
      caller.notes(),
      ElementsAre(
          "dimension 'length' cannot range over 1..128, so it is compiled for 3..77: it says no"));
}

TEST(ShapePolicy, SpecializesADimensionThatMustBeFixedAndSaysSoOnce) {
  Caller caller({0, 0});
  must(caller.call(1, 4));
  must(caller.call(2, 5));
  must(caller.call(2, 6));
  EXPECT_THAT(caller.history(), ElementsAre("1x4", "1x5..16x5", "1x6..16x6"));
  EXPECT_THAT(caller.notes(), ElementsAre(HasSubstr("so each size is compiled by itself")));
}

TEST(ShapePolicy, ForgetsACallThatTheModelRefuses) {
  Caller caller;
  must(caller.call(1, 4));
  EXPECT_EQ(errorOf(caller.call(1, 2000)), "too long");
  must(caller.call(1, 5));
  EXPECT_THAT(caller.history(), ElementsAre("1x4", "1x1..1x16"));
}

TEST(ShapePolicy, ChecksInputsAgainstTheirDeclarations) {
  const DeclaredTensor x{"x", TENON_TYPE_I32, {{{.symbol = "n", .range = SizeRange{1, 2}}}}};
  const ShapePolicy policy({x, {"y", x.element, x.shape}});
  const auto errorFor = [&](const std::vector<Tensor> &inputs) {
    return errorOf(policy.check(inputs));
  };
  const Tensor one = int32Tensor({1});
  EXPECT_EQ(errorFor({one}), "the model takes 2 inputs, not 1");
  EXPECT_EQ(errorFor({one, int32Tensor({1, 2, 3})}), "input 'y' must be int32[1..2], not int32[3]");
  EXPECT_EQ(errorFor({one, {one.type, {}}}), "input 'y' has 0 bytes, but int32[1] takes 4");
  EXPECT_EQ(errorFor({one, int32Tensor({1, 2})}),
            "dimension 'n' is 1 in input 'x', but 2 in input 'y'");
}

} // namespace
} // namespace tenon::hal::test
