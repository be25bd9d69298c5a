#include "Support.h"

#include "hal/Executor.h"
#include "hal/Storage.h"

#include <cstring>

namespace tenon::hal::test {
namespace {

using ::testing::Each;

/// Large enough to be used in place.
constexpr int64_t kSize = 2048;

struct alignas(64) Elements : std::array<int32_t, kSize> {
  explicit Elements(int32_t value = 0) : array() { fill(value); }

  Tensor borrow(int64_t size = kSize) {
    return {.type = {TENON_TYPE_I32, {size}},
            .storage = std::make_shared<Storage>(std::as_writable_bytes(std::span(data(), size)))};
  }
};

Tensor empty(Storage::Kind kind) {
  return {.storage = std::make_shared<Storage>(kind)};
}

std::vector<int32_t> valuesOf(const Tensor &tensor) {
  return int32Values(must(copyToHost(tensor)).data);
}

/// Where the kernel "locate both" found its input and its output.
std::array<const void *, 2> addressesIn(const Tensor &output) {
  std::array<const void *, 2> addresses{};
  std::memcpy(static_cast<void *>(addresses.data()), must(copyToHost(output)).data.data(),
              sizeof(addresses));
  return addresses;
}

class Bound : public ::testing::Test {
protected:
  Executor create(Program program) {
    return must(Executor::create(must(LoadedProgram::load(std::move(program), devices_))));
  }

  static Result<Tensor> run(Executor &executor, const Tensor &input, Tensor output) {
    std::vector outputs = {std::move(output)};
    TENON_TRY(executor.run({&input, 1}, outputs));
    return outputs.front();
  }

  DevicePool devices_{testRegistry(), {}};
  Elements x_{3};
  Elements y_;
};

TEST_F(Bound, KernelsWorkInTheCallersMemory) {
  Executor executor = create(oneKernelProgram("shared", "locate both", kSize));
  EXPECT_THAT(addressesIn(must(run(executor, x_.borrow(), y_.borrow()))),
              ElementsAre(x_.data(), y_.data()));
  EXPECT_THAT(addressesIn(must(run(executor, y_.borrow(), x_.borrow()))),
              ElementsAre(y_.data(), x_.data()));
}

TEST_F(Bound, AnInputThatTheProgramOverwritesIsLeftAsItWas) {
  Executor executor = create(oneKernelProgram("shared", "add", kSize, /*isInPlace=*/true));
  must(run(executor, x_.borrow(), y_.borrow()));
  EXPECT_THAT(x_, Each(3));
  EXPECT_THAT(y_, Each(6));
}

TEST_F(Bound, AnUpdateInPlaceNeedsNoCopyIfBothAreOneTensor) {
  Executor executor = create(oneKernelProgram("shared", "locate both", kSize, /*isInPlace=*/true));
  const Tensor state = x_.borrow();
  EXPECT_THAT(addressesIn(must(run(executor, state, state))), Each(x_.data()));
}

TEST_F(Bound, AnOutputStaysWhereTheNextRunReadsIt) {
  Executor executor = create(oneKernelProgram("private", "locate both", kSize));
  const Tensor first = must(run(executor, x_.borrow(), empty(Storage::Kind::Device)));
  const Tensor second = must(run(executor, first, empty(Storage::Kind::Device)));
  EXPECT_EQ(addressesIn(second)[0], addressesIn(first)[1]);
}

TEST_F(Bound, ReleasedTensorsGiveTheirMemoryBack) {
  Executor executor = create(oneKernelProgram("private", "add", 32 * kSize));
  const Tensor input = int32Tensor(std::vector(32 * kSize, 1));
  // The device has room for two of them beside its arena.
  for (int call = 0; call < 10; ++call)
    EXPECT_THAT(valuesOf(must(run(executor, input, empty(Storage::Kind::Device)))), Each(2));
}

TEST_F(Bound, AllocatesNothingOnceWarm) {
  Executor executor = create(oneKernelProgram("shared", "add", kSize));
  const std::vector inputs = {x_.borrow()};
  std::vector outputs = {y_.borrow()};
  must(executor.run(inputs, outputs));
  const size_t warm = allocationCount();
  must(executor.run(inputs, outputs));
  EXPECT_EQ(allocationCount(), warm);
}

TEST_F(Bound, RefusesABufferThatCannotTakeTheOutput) {
  Executor executor = create(oneKernelProgram("shared", "add", kSize));
  EXPECT_EQ(errorOf(run(executor, x_.borrow(), y_.borrow(8))),
            "output 'y' is int32[2048] and takes 8192 bytes, but its buffer has 32");
  Tensor floats = y_.borrow();
  floats.type.element = TENON_TYPE_F32;
  EXPECT_EQ(errorOf(run(executor, x_.borrow(), floats)),
            "output 'y' is int32, but its buffer holds float32");
  EXPECT_THAT(y_, Each(0));
}

TEST_F(Bound, ABoundedTensorStaysOnItsDeviceBetweenOtherBounds) {
  Executor first = create(loopProgram("shared", "private"));
  Program wider = loopProgram("shared", "private");
  wider.inputs[0].type.shape = wider.outputs[0].type.shape = {3, 5};
  wider.inputs[0].ranges[0].size = wider.outputs[0].range.size = 60;
  Executor second = create(wider);

  std::vector<Tensor> inputs = loopInputs({2, 3}, 0);
  std::vector outputs = {empty(Storage::Kind::Device)};
  for (Executor *executor : {&first, &second, &first}) {
    must(executor->run(inputs, outputs));
    EXPECT_THAT(valuesOf(outputs[0]), ElementsAre(1, 2, 3, 4, 5, 6));
    inputs[0] = outputs[0];
  }
}

using Case = std::tuple<const char *, const char *, Storage::Kind, bool>;

class Chained : public Bound, public ::testing::WithParamInterface<Case> {};

TEST_P(Chained, OutputsFeedLaterRunsOnAnyDevice) {
  const auto [firstDevice, secondDevice, kind, isInPlace] = GetParam();
  Executor first = create(oneKernelProgram(firstDevice, "add", kSize, isInPlace));
  Executor second = create(oneKernelProgram(secondDevice, "add", kSize, isInPlace));
  const Tensor six = must(run(first, x_.borrow(), empty(kind)));
  Tensor state = must(run(second, six, empty(kind)));
  for (Executor *executor : {&second, &first, &first})
    state = must(run(*executor, state, state));
  EXPECT_THAT(valuesOf(six), Each(6));
  EXPECT_THAT(valuesOf(state), Each(96));
  must(run(second, state, y_.borrow()));
  EXPECT_THAT(y_, Each(192));
}

INSTANTIATE_TEST_SUITE_P(Memories, Chained,
                         ::testing::Combine(::testing::Values("shared", "private", "incoherent"),
                                            ::testing::Values("shared", "private"),
                                            ::testing::Values(Storage::Kind::Host,
                                                              Storage::Kind::Device),
                                            ::testing::Bool()));

} // namespace
} // namespace tenon::hal::test
