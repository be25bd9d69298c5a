#include "Support.h"

#include "hal/Executor.h"

#include <random>

namespace tenon::hal::test {
namespace {

constexpr uint64_t kSlotBytes = 16;

Program::Range slot(uint32_t device, uint64_t index) {
  return {device, std::nullopt, index * 64, kSlotBytes};
}

/// The kernel "meet" fails unless two launches of it are under way at once.
TEST(Overlap, IndependentBranchesRunSideBySide) {
  Program program = twoDeviceProgram("shared", "private");
  program.executables.push_back({0, bytesOf("meet")});
  program.executables.push_back({1, bytesOf("meet")});
  // The transfers stand where the compiler puts them: just before their readers.
  program.steps = {
      Program::Launch{0, {slot(0, 0), slot(0, 0)}, {slot(0, 1)}},
      Program::Launch{2, {slot(0, 1)}, {slot(0, 2)}},
      Program::Transfer{slot(0, 1), slot(1, 1)},
      Program::Launch{3, {slot(1, 1), slot(1, 0)}, {slot(1, 2)}},
      Program::Transfer{slot(1, 2), slot(0, 3)},
      Program::Launch{0, {slot(0, 2), slot(0, 3)}, {slot(0, 0)}},
  };
  Executor executor = must(Executor::create(program, testRegistry()));
  std::vector<Tensor> outputs;
  for (int run = 0; run < 3; ++run) {
    must(executor.run(std::vector{int32Tensor({1, 2, 3, 4})}, outputs));
    EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(5, 10, 15, 20));
  }
}

TEST(Overlap, AFailureWaitsForTheOtherDevicesAndTheNextRunWorks) {
  Program program = twoDeviceProgram("shared", "private");
  program.steps.insert(program.steps.begin(), Program::Launch{1, {slot(1, 0)}, {slot(1, 3)}});
  Executor executor = must(Executor::create(program, testRegistry()));
  std::vector<Tensor> outputs;
  for (int run = 0; run < 20; ++run) {
    EXPECT_THAT(errorOf(executor.run(std::vector{int32Tensor({1, -2, 3, 4})}, outputs)),
                HasSubstr("an element is negative"));
    must(executor.run(std::vector{int32Tensor({1, 2, 3, 4})}, outputs));
    EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(22, 44, 66, 88));
  }
}

/// Every slot is an input and an output, and the steps reuse them at random.
class RandomProgram {
public:
  static constexpr uint32_t kDevices = 3;
  static constexpr uint32_t kSlots = 3;

  explicit RandomProgram(unsigned seed) : random_(seed) {
    for (const std::string variant : {"shared", "private", "incoherent"})
      addDevice(variant);
    for (int step = 0; step < 24; ++step)
      addStep();
  }

  Program program;
  std::vector<Tensor> inputs;
  /// What each slot holds if the steps run in order.
  std::vector<int32_t> expected;

private:
  void addDevice(const std::string &variant) {
    const auto device = static_cast<uint32_t>(program.devices.size());
    program.devices.push_back(oneKernelProgram(variant, "add", 64).devices.front());
    program.executables.push_back({device, bytesOf("add")});
    for (uint32_t index = 0; index < kSlots; ++index) {
      expected.push_back(static_cast<int32_t>(expected.size()) + 1);
      inputs.push_back(int32Tensor(std::vector(4, expected.back())));
      program.inputs.push_back({"x", inputs.back().type, {slot(device, index)}});
      program.outputs.push_back({"y", inputs.back().type, slot(device, index)});
    }
  }

  void addStep() {
    const uint32_t device = random_() % kDevices;
    const uint32_t source = random_() % 2 == 0 ? device : random_() % kDevices;
    const uint32_t first = random_() % kSlots;
    const uint32_t second = random_() % kSlots;
    const uint32_t result = random_() % kSlots;
    int32_t value = expected[source * kSlots + first];
    if (source != device) {
      program.steps.emplace_back(Program::Transfer{slot(source, first), slot(device, result)});
    } else {
      value += expected[device * kSlots + second];
      program.steps.emplace_back(
          Program::Launch{.executable = device,
                          .inputs = {slot(device, first), slot(device, second)},
                          .outputs = {slot(device, result)},
                          .predicted = {static_cast<double>(random_() % 100)}});
    }
    expected[device * kSlots + result] = value;
  }

  std::minstd_rand random_;
};

TEST(Overlap, GivesWhatTheStepsGiveInOrder) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    const RandomProgram sample(seed);
    std::vector<Tensor> outputs;
    must(must(Executor::create(sample.program, testRegistry())).run(sample.inputs, outputs));
    std::vector<int32_t> results;
    for (const Tensor &output : outputs)
      results.push_back(int32Values(output.data).back());
    ASSERT_EQ(results, sample.expected) << "with seed " << seed;
  }
}

} // namespace
} // namespace tenon::hal::test
