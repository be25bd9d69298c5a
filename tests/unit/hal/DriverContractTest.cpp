// What <tenon/abi/driver.h> promises, checked on every bundled target and on the fake ones.
#include "Support.h"

#include "hal/Device.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <thread>

namespace tenon::hal::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Bytes = std::vector<std::byte>;

std::vector<Target> contractTargets() {
  std::vector<Target> targets = bundledRegistry().targets();
  for (const char *name : {"fake:shared", "fake:private", "fake:incoherent"})
    targets.push_back(must(testRegistry().resolve(name)));
  return targets;
}

Bytes pattern(size_t size, uint8_t first) {
  Bytes bytes(size);
  std::iota(reinterpret_cast<uint8_t *>(bytes.data()),
            reinterpret_cast<uint8_t *>(bytes.data()) + size, first);
  return bytes;
}

class DriverContract : public ::testing::TestWithParam<Target> {
protected:
  CommandList record(const std::vector<Command> &commands) const {
    return must(device_.record(commands));
  }

  void submit(const CommandList &list, const std::vector<TenonTimepoint> &waits,
              TenonTimepoint signal, bool mayBlock = false) const {
    must(device_.submit(list, {waits, {&signal, 1}, mayBlock}));
  }

  void run(const CommandList &list) const {
    const Semaphore done = must(device_.createSemaphore());
    submit(list, {}, done.at(1));
    must(done.wait(1));
  }

  Bytes download(const Buffer &buffer, size_t size) const {
    Bytes bytes(size);
    run(record({Command::download(buffer.range(0, size), bytes.data())}));
    return bytes;
  }

  Device device_ = must(Device::open(GetParam()));
};

TEST(BundledPlugins, AllLoad) {
  EXPECT_THAT(bundledRegistry().problems(), IsEmpty());
  EXPECT_GE(bundledRegistry().targets().size(), 2);
  for (const auto &plugin : bundledRegistry().plugins())
    EXPECT_THAT(plugin->machines(), ::testing::Not(IsEmpty())) << plugin->whyNoMachine();
}

TEST_P(DriverContract, HasAStableId) {
  EXPECT_NE(must(GetParam().probe()), "");
  EXPECT_EQ(must(GetParam().probe()), must(GetParam().probe()));
}

TEST_P(DriverContract, CopiesInOrderAtAnyOffset) {
  const Buffer first = must(device_.allocate(1000));
  const Buffer second = must(device_.allocate(1000));
  const Bytes source = pattern(101, 1);
  Bytes result(100);
  run(record({Command::upload(source.data(), first.range(3, 101)),
              Command::copy(first.range(4, 100), second.range(900, 100)),
              Command::copy(first.range(0, 0), second.range(1000, 0)),
              Command::download(second.range(900, 100), result.data())}));
  EXPECT_EQ(result, pattern(100, 2));
}

TEST_P(DriverContract, UploadsWhatTheSameListDownloaded) {
  const Buffer buffer = must(device_.allocate(32));
  const Bytes source = pattern(16, 1);
  Bytes between(16);
  Bytes result(16);
  run(record({Command::upload(source.data(), buffer.range(0, 16)),
              Command::download(buffer.range(0, 16), between.data()),
              Command::upload(between.data(), buffer.range(16, 16)),
              Command::download(buffer.range(16, 16), result.data())}));
  EXPECT_EQ(result, source);
}

TEST_P(DriverContract, KeepsBuffersApartAsOthersComeAndGo) {
  std::map<uint8_t, Buffer> buffers;
  for (uint8_t name = 0; name < 60; ++name) {
    const Bytes contents = pattern(1 + name * 37 % 600, name);
    const Buffer &buffer =
        buffers.emplace(name, must(device_.allocate(contents.size()))).first->second;
    run(record({Command::upload(contents.data(), buffer.range(0, contents.size()))}));
    buffers.erase(name * 7 % (name + 1));
  }
  for (const auto &[name, buffer] : buffers)
    EXPECT_EQ(download(buffer, 1 + name * 37 % 600), pattern(1 + name * 37 % 600, name));
}

TEST_P(DriverContract, ReadsHostMemoryOnEveryReplay) {
  const Buffer buffer = must(device_.allocate(16));
  Bytes source(16);
  const CommandList list = record({Command::upload(source.data(), buffer.range(0, 16))});
  for (const uint8_t first : {5, 50}) {
    std::ranges::copy(pattern(16, first), source.begin());
    run(list);
    EXPECT_EQ(download(buffer, 16), source);
  }
}

TEST_P(DriverContract, MapsExactlyTheMemoryThatItCallsVisible) {
  const Buffer buffer = must(device_.allocate(32));
  const Result<std::byte *> host = buffer.map();
  ASSERT_EQ(host.has_value(), device_.memory().hasFlags(TENON_MEMORY_HOST_VISIBLE));
  if (!host)
    return;
  EXPECT_EQ(reinterpret_cast<uintptr_t>(*host) % device_.memory().alignment, 0);
  std::ranges::copy(pattern(16, 7), *host);
  must(buffer.flush(0, 16));
  run(record({Command::copy(buffer.range(0, 16), buffer.range(16, 16))}));
  must(buffer.invalidate(16, 16));
  EXPECT_EQ(Bytes(*host + 16, *host + 32), pattern(16, 7));
}

TEST_P(DriverContract, ImportsExactlyTheMemoryThatItSaysItCan) {
  alignas(4096) std::array<std::byte, 16> host{};
  EXPECT_EQ(device_.import(std::span(host).subspan(1)).has_value(),
            device_.memory().hasFlags(TENON_MEMORY_IMPORT_UNALIGNED));
  const Result<Buffer> buffer = device_.import(host);
  ASSERT_EQ(buffer.has_value(), device_.memory().hasFlags(TENON_MEMORY_IMPORT));
  if (!buffer)
    return;
  std::ranges::copy(pattern(16, 9), host.begin());
  EXPECT_EQ(download(*buffer, 16), pattern(16, 9));
}

TEST_P(DriverContract, ReportsExhaustionAndCarriesOn) {
  EXPECT_EQ(statusOf(device_.allocate(device_.memory().size + 1)), TENON_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(statusOf(device_.allocate(UINT64_MAX)), TENON_ERROR_OUT_OF_MEMORY);
  must(device_.allocate(0));
}

TEST_P(DriverContract, RefusesBadExecutablesAndRanges) {
  EXPECT_FALSE(device_.load({}));
  EXPECT_FALSE(device_.load(pattern(500, 0)));
  const Buffer buffer = must(device_.allocate(16));
  for (const uint64_t offset : {uint64_t{9}, UINT64_MAX}) {
    const Command copy = Command::copy(buffer.range(0, 8), buffer.range(offset, 8));
    EXPECT_EQ(statusOf(device_.record({&copy, 1})), TENON_ERROR_INVALID_ARGUMENT);
  }
}

TEST_P(DriverContract, SemaphoresOnlyGrow) {
  const Semaphore semaphore = must(device_.createSemaphore());
  must(semaphore.wait(0));
  must(semaphore.signal(5));
  must(semaphore.wait(3, Clock::time_point()));
  EXPECT_EQ(statusOf(semaphore.signal(4)), TENON_ERROR_INVALID_ARGUMENT);
  must(semaphore.wait(5));
}

TEST_P(DriverContract, AWaitEndsAtItsDeadline) {
  const Semaphore semaphore = must(device_.createSemaphore());
  EXPECT_EQ(statusOf(semaphore.wait(1, Clock::time_point())), TENON_ERROR_DEADLINE_EXCEEDED);
  const Clock::time_point deadline = Clock::now() + 2ms;
  EXPECT_EQ(statusOf(semaphore.wait(1, deadline)), TENON_ERROR_DEADLINE_EXCEEDED);
  EXPECT_GE(Clock::now(), deadline);

  const std::jthread signaller([&] { must(semaphore.signal(1)); });
  must(semaphore.wait(1, Clock::time_point::max()));
}

TEST_P(DriverContract, WorkWaitsForItsSemaphoresAndKeepsItsOrder) {
  const Buffer buffer = must(device_.allocate(8));
  const Bytes source = pattern(8, 1);
  Bytes result(8);
  const CommandList upload = record({Command::upload(source.data(), buffer.range(0, 8))});
  const CommandList download = record({Command::download(buffer.range(0, 8), result.data())});
  const Semaphore gate = must(device_.createSemaphore());
  const Semaphore done = must(device_.createSemaphore());

  submit(upload, {gate.at(2)}, done.at(1));
  submit(download, {done.at(1)}, done.at(2));
  must(gate.signal(1));
  EXPECT_EQ(statusOf(done.wait(1, Clock::now() + 2ms)), TENON_ERROR_DEADLINE_EXCEEDED);
  must(gate.signal(2));
  must(done.wait(2));
  EXPECT_EQ(result, source);
}

TEST_P(DriverContract, ServesSeveralThreads) {
  const auto roundTrips = [this](bool mayBlock) {
    const Buffer buffer = must(device_.allocate(64));
    const Semaphore done = must(device_.createSemaphore());
    Bytes source(64);
    Bytes result(64);
    const CommandList list = record({Command::upload(source.data(), buffer.range(0, 64)),
                                     Command::download(buffer.range(0, 64), result.data())});
    for (uint8_t round = 1; round <= 100; ++round) {
      std::ranges::copy(pattern(64, round), source.begin());
      submit(list, {}, done.at(round), mayBlock);
      must(done.wait(round));
      ASSERT_EQ(result, source);
    }
  };
  const std::array threads{std::jthread(roundTrips, true), std::jthread(roundTrips, true),
                           std::jthread(roundTrips, false), std::jthread(roundTrips, false)};
}

INSTANTIATE_TEST_SUITE_P(Targets, DriverContract, ::testing::ValuesIn(contractTargets()),
                         [](const ::testing::TestParamInfo<Target> &test) {
                           std::string name = test.param.name();
                           std::ranges::replace(name, ':', '_');
                           return name;
                         });

} // namespace
} // namespace tenon::hal::test
