// The cpu plugin's description and driver, with kernels that the C compiler built.
#include "Support.h"

#include "hal/Device.h"

#include <algorithm>
#include <sched.h>
#include <thread>

namespace tenon::hal::test {
namespace {

using ::testing::Each;

Target cpu() {
  return must(bundledRegistry().resolve("cpu"));
}

/// The kernel adds `increment` to every element.
Executable loadCounting(const Device &device, int increment) {
  const std::string image = readFile(kTestPlugins / fmt::format("libadd{}.so", increment));
  return must(device.load(bytesOf(image)));
}

/// Launches the kernel `launches` times over `count` zeros.
std::vector<int32_t> run(const Device &device, const Executable &kernel, int32_t count,
                         size_t launches) {
  const Buffer size = must(device.allocate(sizeof(count)));
  const Buffer elements = must(device.allocate(count * sizeof(int32_t)));
  const std::span host(must(elements.map()), count * sizeof(int32_t));
  std::ranges::fill(host, std::byte{0});
  *reinterpret_cast<int32_t *>(must(size.map())) = count;

  const CommandList list = must(
      device.record(std::vector(launches, Command::launch(kernel, {size.range(0, sizeof(count))},
                                                          {elements.range(0, host.size())}))));
  const Semaphore semaphore = must(device.createSemaphore());
  const TenonTimepoint done = semaphore.at(1);
  must(device.submit(list, {.signals = {&done, 1}, .mayBlock = true}));
  must(semaphore.wait(1));
  return int32Values(host);
}

TEST(CpuDescription, IsTheHostWithCachesAndVectorRegisters) {
  const sdk::Machine machine = cpu().machine;
  EXPECT_EQ(bundledRegistry().fallback().value().name(), "cpu");
  ASSERT_EQ(machine.memories.size(), 4);
  EXPECT_GT(machine.memories[1].size, machine.memories[2].size);
  const sdk::Memory &registers = machine.memories[3];
  EXPECT_EQ(registers.kind, TENON_MEMORY_REGISTERS);
  EXPECT_EQ(machine.engines.at(0).findIntrinsic(TENON_TYPE_F32)->n * 4, registers.alignment);
  for (TenonElementType type = TENON_TYPE_BOOL; type <= TENON_TYPE_F64; ++type)
    EXPECT_TRUE(machine.hasType(type) && machine.engines[0].findIntrinsic(type)) << type;
}

TEST(CpuDescription, IsStableAndFollowsTheAffinityMask) {
  const std::filesystem::path library = cpu().plugin->path();
  EXPECT_EQ(must(Plugin::load(library))->machines().at(0), cpu().machine);
  const std::jthread pinned([&] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    EXPECT_EQ(must(Plugin::load(library))->machines().at(0).cores, 1);
  });
}

TEST(CpuDriver, RunsOnlyCodeForThisHost) {
  Target target = cpu();
  std::string &features = target.machine.properties.at("features");
  features += ",+warp,-disabled,+time-travel";
  EXPECT_EQ(errorOf(target.probe()), "it needs features that this host lacks: warp, time-travel");
  EXPECT_EQ(statusOf(Device::open(target)), TENON_ERROR_UNAVAILABLE);
  features = "";
  EXPECT_EQ(must(target.probe()), "host");
  target.machine.properties.at("triple") = "riscv64-unknown-linux-gnu";
  EXPECT_THAT(errorOf(target.probe()), HasSubstr("it is for riscv64-unknown-linux-gnu, and this"));
  target.machine.properties.clear();
  EXPECT_EQ(errorOf(target.probe()), "the description lacks the property 'triple'");
}

TEST(CpuDriver, RunsEveryPartOnceWithAnyNumberOfThreads) {
  for (const uint32_t threads : {0U, 1U, 2U, 3U, cpu().machine.cores + 5}) {
    const Device device = must(Device::open(cpu(), {threads}));
    const Executable kernel = loadCounting(device, 1);
    for (const int32_t count : {1, 7, 20011})
      EXPECT_THAT(run(device, kernel, count, 500), Each(500)) << threads << " threads";
  }
}

TEST(CpuDriver, RefusesAnAbsurdNumberOfThreads) {
  EXPECT_EQ(errorOf(Device::open(cpu(), {100000})), "cannot use 100000 threads: the limit is 1024");
}

TEST(CpuDriver, KeepsKernelsApartWithoutHoldingDescriptors) {
  const auto openDescriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const Device device = must(Device::open(cpu(), {1}));
  const auto before = openDescriptors();
  std::vector<Executable> kernels;
  for (int index = 0; index < 40; ++index) {
    kernels.push_back(loadCounting(device, 1 + index % 2));
    EXPECT_THAT(run(device, kernels.back(), 3, 1), Each(1 + index % 2));
    if (index % 3 == 0)
      kernels.pop_back();
  }
  EXPECT_EQ(openDescriptors(), before);
}

TEST(CpuDriver, SaysWhyItRefusesAnExecutable) {
  const Device device = must(Device::open(cpu(), {1}));
  const auto fault = [&](std::string_view image) { return errorOf(device.load(bytesOf(image))); };
  std::string image = readFile(kTestPlugins / "libadd1.so");
  EXPECT_EQ(fault("text"), "the executable is not an ELF shared object");
  EXPECT_EQ(fault(image.substr(0, 900)), "the executable is truncated");
  EXPECT_EQ(fault(readFile(kTestPlugins / "tenon-plain.so")),
            "the executable does not export tenon_kernel");
  image[4] = 1; // ELFCLASS32
  EXPECT_EQ(fault(image), "the executable does not load: wrong ELF class: ELFCLASS32");
}

} // namespace
} // namespace tenon::hal::test
