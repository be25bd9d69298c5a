#include "Support.h"

#include "hal/Selector.h"
#include "hal/Storage.h"

#include <future>

namespace tenon::hal::test {
namespace {

Program variant(const std::string &device, Cost cost, std::string_view kernel = "add",
                int64_t size = 4) {
  Program program = oneKernelProgram(device, kernel, size);
  program.predicted = cost;
  return program;
}

class Selection : public ::testing::Test {
protected:
  Selector &select(std::vector<Program> variants, Preferences preferences = {}) {
    return selector_.emplace(Artifact(std::move(variants)),
                             std::make_shared<DevicePool>(testRegistry(), sdk::DeviceOptions()),
                             std::move(preferences),
                             [this](const std::string &warning) { warnings_.push_back(warning); });
  }

  /// Returns the variant that served.
  Result<size_t> run(size_t size = 4) {
    std::vector<Tensor> outputs;
    Result<size_t> served = selector_->run(std::vector{int32Tensor(std::vector(size, 3))}, outputs);
    if (served)
      EXPECT_EQ(int32Values(outputs.at(0).data), std::vector(size, 6));
    return served;
  }

  std::optional<Selector> selector_;
  std::vector<std::string> warnings_;
};

TEST_F(Selection, TakesTheCheapestThatCanRunAndSaysWhyNotTheOthers) {
  Selector &selector = select({variant("shared", {900}), variant("absent", {1}),
                               variant("private", {500}), variant("simulated", {2})});
  EXPECT_EQ(must(selector.select()), 2);
  EXPECT_EQ(selector.whyPassedOver(0, 2), "it is predicted to take 900 ns, against 500 ns");
  EXPECT_EQ(selector.whyPassedOver(1, 2),
            "cannot run on 'fake:absent': the board is not plugged in");
  EXPECT_THAT(selector.whyPassedOver(3, 2), HasSubstr("a simulator or a software GPU"));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Selection, RanksByEnergyOnRequest) {
  Selector &selector =
      select({variant("shared", {1, 9}), variant("incoherent", {1}), variant("private", {5, 2})},
             {.objective = Objective::Energy});
  EXPECT_EQ(must(run()), 2);
  EXPECT_EQ(selector.whyPassedOver(1, 2), "its energy is unknown");
  EXPECT_THAT(
      warnings_,
      ElementsAre("the energy of variant 1 (fake:incoherent) is unknown, so it comes last"));
}

TEST_F(Selection, UsesAStandInWhenNamedOrAsTheLastResort) {
  select({variant("shared", {9}), variant("software", {1})},
         {.targets = {"fake:software", "fake:shared"}, .wantsStandIns = true});
  EXPECT_EQ(must(run()), 1);
  EXPECT_THAT(warnings_, IsEmpty());
  select({variant("absent", {9}), variant("software", {1})});
  EXPECT_EQ(must(run()), 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("for want of another")));
}

TEST_F(Selection, FollowsTheShapesOfEachCall) {
  Selector &selector = select({variant("shared", {9}, "add", 8), variant("shared", {1})});
  EXPECT_EQ(must(run(8)), 0);
  EXPECT_EQ(selector.whyPassedOver(1, 0), "it is for other shapes");
  EXPECT_EQ(must(run(4)), 1);
  EXPECT_EQ(errorOf(run(5)), "no variant can serve\n"
                             "  variant 0 (fake:shared): input 'x' must be int32[8], not int32[5]\n"
                             "  variant 1 (fake:shared): input 'x' must be int32[4], not int32[5]");
  EXPECT_EQ(statusOf(run(5)), TENON_ERROR_INVALID_ARGUMENT);
}

TEST_F(Selection, KeepsToTheCallersChoice) {
  Selector &selector =
      select({variant("shared", {1}), variant("private", {9}), variant("absent", {5})});
  must(selector.choose(1));
  EXPECT_THAT(errorOf(selector.choose(2)), HasSubstr("the board is not plugged in"));
  EXPECT_EQ(must(run()), 1);
  EXPECT_EQ(selector.whyPassedOver(0, 1), "variant 1 (fake:private) was chosen");
  must(selector.choose(std::nullopt));
  EXPECT_EQ(must(run()), 0);
}

TEST_F(Selection, GoesOnToTheNextWhenOneFailsToLoadOrIsLost) {
  select({variant("incoherent", {1}, "unknown"), variant("private", {2}, "unplug"),
          variant("private", {3})});
  EXPECT_EQ(must(run()), 2);
  EXPECT_EQ(must(run()), 2);
  EXPECT_THAT(warnings_,
              ElementsAre("passing over variant 0 (fake:incoherent): cannot load a kernel on "
                          "'fake:incoherent': no kernel is named 'unknown'",
                          "passing over variant 1 (fake:private): the run failed on "
                          "'fake:private': the device was unplugged"));
}

TEST_F(Selection, DoesNotRepeatACallThatMayHaveChangedItsInput) {
  Selector &selector = select({variant("private", {1}, "unplug"), variant("shared", {2})});
  std::array<int32_t, 4> values = {1, 2, 3, 4};
  const Tensor state{.type = {TENON_TYPE_I32, {4}},
                     .storage =
                         std::make_shared<Storage>(std::as_writable_bytes(std::span(values)))};
  std::vector outputs = {state};
  EXPECT_EQ(statusOf(selector.run({&state, 1}, outputs)), TENON_ERROR_DEVICE_LOST);
  EXPECT_EQ(must(selector.run({&state, 1}, outputs)), 1);
}

TEST_F(Selection, AKernelsFailureIsNoReasonToChange) {
  Selector &selector = select({variant("private", {1}), variant("shared", {2})});
  std::vector<Tensor> outputs;
  EXPECT_THAT(errorOf(selector.run(std::vector{int32Tensor({1, -2, 3, 4})}, outputs)),
              HasSubstr("negative"));
  EXPECT_EQ(must(run()), 0);
}

TEST_F(Selection, RefusesWithEveryReasonWhenNoneCanRun) {
  std::vector variants = {variant("absent", {1}), variant("shared", {2})};
  variants[1].devices[0].plugin = "gone";
  const Result<size_t> refusal = select(variants).select();
  EXPECT_EQ(statusOf(refusal), TENON_ERROR_UNAVAILABLE);
  EXPECT_THAT(errorOf(refusal),
              HasSubstr("variant 0 (fake:absent): cannot run on 'fake:absent': the board"));
  EXPECT_THAT(errorOf(refusal), HasSubstr("no plugin is named 'gone'"));
  EXPECT_THAT(errorOf(select(variants, {.targets = {"typo"}}).select()),
              HasSubstr("unknown target 'typo'"));
}

TEST_F(Selection, ThreadsTakeTurnsWhereMemoryHoldsOnlyOneRun) {
  constexpr int64_t kSize = 100'000;
  select({variant("private", {1}, "add", kSize)});
  std::vector<std::future<Result<size_t>>> calls(6);
  for (auto &call : calls)
    call = std::async(std::launch::async, [&] { return run(kSize); });
  for (auto &call : calls)
    EXPECT_EQ(errorOf(call.get()), "(no error)");
}

} // namespace
} // namespace tenon::hal::test
