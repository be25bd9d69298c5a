#include "Support.h"

#include "hal/Artifact.h"

#include <tenon/runtime.hpp>

namespace tenon::test {
namespace {

using namespace ::testing;
using hal::test::must;

auto refuses(const std::string &cause) {
  return ThrowsMessage<Error>(HasSubstr(cause));
}

class Api : public Test {
protected:
  Api() {
    std::vector variants = {hal::test::oneKernelProgram("shared", "add", 4),
                            hal::test::oneKernelProgram("private", "add", 4),
                            hal::test::oneKernelProgram("absent", "add", 8)};
    variants[0].predicted = {900, 1e-6};
    variants[1].predicted = {500};
    variants[1].refusals = {{{"a", "Erf"}, "fake:private", "no rule", /*isFallback=*/true}};
    must(hal::saveArtifact(variants, file_));
  }

  static void keepWarning(void *context, const char *message) {
    static_cast<Api *>(context)->warnings_.emplace_back(message);
  }

  hal::test::TemporaryFolder folder_;
  std::string file_ = folder_.path() / "model.tnn";
  std::vector<std::string> warnings_;
  Runtime runtime_{
      {"--plugin=" + (hal::test::kTestPlugins / "tenon-fake.so").string()}, keepWarning, this};
  std::vector<int32_t> values_ = {1, 2, 3, 4};
  Tensor x_ = Tensor::wrap(values_, {4});
};

TEST_F(Api, ListsTargets) {
  std::map<std::string, const TenonTargetInfo *> targets;
  for (const TenonTargetInfo *target : runtime_.targets())
    targets[target->name] = target;
  EXPECT_EQ(targets.at("fake:shared")->unavailable, nullptr);
  EXPECT_EQ(targets.at("fake:simulated")->kind, TENON_DEVICE_SIMULATOR);
  EXPECT_STREQ(targets.at("fake:absent")->unavailable, "the board is not plugged in");
}

TEST_F(Api, DescribesAModelAndItsVariants) {
  const Model model = runtime_.load(file_);
  const TenonTensorInfo &input = *model.inputs().at(0);
  EXPECT_STREQ(input.name, "x");
  EXPECT_EQ(std::tuple(input.rank, input.least[0], input.bound[0]), std::tuple(1, 4, 8));

  const TenonVariantInfo &variant = *model.variants().at(0);
  EXPECT_STREQ(variant.targets, "fake:shared");
  EXPECT_THAT(variant.needs, StartsWith("fake 1.2"));
  EXPECT_EQ(std::tuple(variant.nanoseconds, variant.joules, variant.working_bytes),
            std::tuple(900, 1e-6, 32));
  EXPECT_EQ(variant.inputs[0]->bound[0], 4);
  EXPECT_LT(model.variants().at(1)->joules, 0);
  EXPECT_EQ(tenon_model_variant(model.get(), 3), nullptr);
}

TEST_F(Api, ChoosesByCostByOptionOrByIndex) {
  const Model model = runtime_.load(file_);
  EXPECT_EQ(model.currentVariant(), 1);
  EXPECT_EQ(model.whyPassedOver(1), "");
  EXPECT_THAT(model.whyPassedOver(2), HasSubstr("not plugged in"));
  EXPECT_FALSE(model.canRun(2));
  EXPECT_THAT([&] { model.choose(7); }, refuses("there is no variant 7"));
  model.choose(0);
  EXPECT_THAT(model.run({x_}).at(0).read<int32_t>(), ElementsAre(2, 4, 6, 8));
  EXPECT_EQ(model.currentVariant(), 0);
  for (const char *option : {"--prefer=energy", "--target=fake:shared", "--no-fallback"})
    EXPECT_EQ(runtime_.load(file_, {option}).currentVariant(), 0) << option;
}

TEST_F(Api, WarnsOfAFallbackOnce) {
  const Model model = runtime_.load(file_);
  model.run({x_});
  model.run({x_});
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(
                             "fell back to the host, first Erf 'a': fake:private: no rule")));
}

TEST_F(Api, FinishesAsynchronousCallsAfterTheirModelIsReleased) {
  const Tensors outputs(20);
  std::vector<std::future<void>> calls;
  {
    const Model model = runtime_.load(file_, {"--no-fallback"});
    for (const Tensor &output : outputs)
      calls.push_back(model.runAsync({x_}, {output}));
  }
  for (size_t index = 0; index < calls.size(); ++index) {
    calls[index].get();
    EXPECT_THAT(outputs[index].read<int32_t>(), ElementsAre(2, 4, 6, 8));
  }
  values_[1] = -1;
  EXPECT_THAT([&] { runtime_.load(file_).runAsync({x_}, {Tensor()}).get(); },
              refuses("an element is negative"));
}

TEST_F(Api, SavesWhatItLoaded) {
  runtime_.load(file_).save(folder_.path() / "copy.tnn");
  EXPECT_EQ(hal::test::readFile(folder_.path() / "copy.tnn"), hal::test::readFile(file_));
}

TEST_F(Api, RefusesBadOptions) {
  EXPECT_THAT([&] { runtime_.load(file_, {"--target", "fake"}); },
              refuses("option '--target': it is not one of"));
  EXPECT_THAT([&] { runtime_.load(file_, {"--prefer=speed"}); }, refuses("one of latency, energy"));
  EXPECT_THAT([&] { runtime_.load(file_, {"--target="}); }, refuses("its value is empty"));
  EXPECT_THAT([&] { runtime_.load(file_, {"--fusion=none"}); }, refuses("--fusion cannot apply"));
  EXPECT_THAT([&] { runtime_.compile(file_); }, refuses("is compiled already"));
  EXPECT_THAT([] { Runtime({"--threads=0"}); }, refuses("from 1 to 1024"));
}

TEST_F(Api, RefusesBadTensors) {
  const Model model = runtime_.load(file_);
  EXPECT_THAT([&] { model.run({x_, x_}); }, refuses("the model has 1 input, not 2"));
  EXPECT_THAT([&] { model.run({Tensor()}); },
              refuses("input 'x' is a tensor that no run has written"));
  EXPECT_THAT([&] { Tensor::wrap(values_, {5}); },
              refuses("takes 20 bytes, but the buffer has 16"));
  EXPECT_THAT([&] { Tensor::wrap(values_, {-1}); }, refuses("negative size"));
  EXPECT_THAT([&] { Tensor::wrap(99, {1}, values_.data(), 4); },
              refuses("99 is not an element type"));
  EXPECT_THAT(
      [&] { Tensor::wrap(TENON_TYPE_I32, {1}, reinterpret_cast<char *>(values_.data()) + 1, 4); },
      refuses("aligned to 4 bytes"));

  EXPECT_EQ(tenon_tensor_read(Tensor::onDevice().get(), values_.data(), 16),
            TENON_ERROR_INVALID_ARGUMENT);
  EXPECT_STREQ(tenon_last_error(), "no run has written the tensor");
  EXPECT_EQ(tenon_model_run(model.get(), nullptr, 1, nullptr, 1), TENON_ERROR_INVALID_ARGUMENT);
  EXPECT_STREQ(tenon_last_error(), "input 'x' is null");
  EXPECT_EQ(tenon_model_run(nullptr, nullptr, 0, nullptr, 0), TENON_ERROR_INVALID_ARGUMENT);
  EXPECT_STREQ(tenon_last_error(), "'model' is null");
}

} // namespace
} // namespace tenon::test
