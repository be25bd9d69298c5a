// HostDevice through the C table, as a host sees it. The runtime's tests cover what every driver
// promises; these cover failures, and what is particular to this one.
#include <tenon/sdk/HostDevice.h>

#include <gtest/gtest.h>

#include <functional>
#include <thread>

namespace tenon::sdk {
namespace {

using Body = std::function<void(const HostLaunch &)>;

/// An executable's bytes are a Body.
class TestDevice final : public HostDevice {
public:
  TestDevice(const Machine &machine, const DeviceOptions &options) : HostDevice(machine, options) {}

  static std::string probe(const Machine &) { return "test"; }

  std::unique_ptr<HostKernel> loadKernel(const std::byte *binary, size_t) override {
    auto kernel = std::make_unique<Kernel>();
    kernel->body = *reinterpret_cast<const Body *>(binary);
    return kernel;
  }

private:
  struct Kernel final : HostKernel {
    void run(const HostLaunch &launch) override { body(launch); }
    Body body;
  };
};

class HostDeviceTest : public ::testing::Test {
protected:
  HostDeviceTest() {
    Machine machine;
    machine.memories = {{"ram", TENON_MEMORY_MAIN, TENON_MEMORY_IMPORT, 1000, 256}};
    const auto options = makeStruct<TenonDeviceOptions>();
    driver_.open_device(MachineView(machine).get(), &options, &device_, error_.get());
  }

  ~HostDeviceTest() override {
    for (auto release = releases_.rbegin(); release != releases_.rend(); ++release)
      (*release)();
    driver_.close_device(device_);
  }

  /// "ok", or the status and its message.
  template <typename Entry, typename... Args>
  std::string call(Entry entry, Args... args) {
    const TenonStatus status = entry(device_, args..., error_.get());
    return status == TENON_OK ? "ok" : std::to_string(status) + ": " + error_.take();
  }

  template <typename Handle, typename Entry, typename... Args>
  Handle *create(void (*release)(TenonDevice *, Handle *), Entry entry, Args... args) {
    Handle *handle = nullptr;
    EXPECT_EQ(call(entry, args..., &handle), "ok");
    releases_.emplace_back([this, release, handle] { release(device_, handle); });
    return handle;
  }

  TenonSemaphore *semaphore() {
    return create(driver_.release_semaphore, driver_.create_semaphore);
  }

  TenonCommandList *launch(const Body &body, TenonCommand command = makeStruct<TenonCommand>()) {
    command.executable =
        create(driver_.release_executable, driver_.load_executable, &body, sizeof(body));
    return create(driver_.release_commands, driver_.record_commands, &command, 1);
  }

  std::string submit(TenonCommandList *list, const std::vector<TenonTimepoint> &waits,
                     TenonTimepoint signal, uint32_t flags = 0, uint32_t queue = 0) {
    const TenonSubmission submission{sizeof(submission), queue,        flags,   list,
                                     waits.data(),       waits.size(), &signal, 1};
    return call(driver_.submit, &submission);
  }

  std::string wait(TenonTimepoint point) {
    return call(driver_.wait_semaphore, point, TENON_WAIT_FOREVER);
  }

  const TenonDriverTable &driver_ = *driverTable<TestDevice>();
  TenonDevice *device_ = nullptr;
  StringSink error_;
  std::vector<std::function<void()>> releases_;
};

TEST_F(HostDeviceTest, PassesSpansAndScalarsToTheKernel) {
  alignas(256) std::byte host[64];
  TenonBuffer *buffer = create(driver_.release_buffer, driver_.import_buffer, 0, +host, 64);
  const TenonBufferRange ranges[] = {{buffer, 8, 16}, {buffer, 32, 4}};
  const int64_t scalar = -7;
  HostLaunch seen;
  TenonCommandList *list =
      launch([&](const HostLaunch &arguments) { seen = arguments; },
             {sizeof(TenonCommand), TENON_COMMAND_LAUNCH, nullptr, ranges, 2, 1, &scalar, 1});
  const TenonTimepoint done{semaphore(), 1};
  submit(list, {}, done);
  ASSERT_EQ(wait(done), "ok");
  EXPECT_EQ(seen.buffers, (std::vector<void *>{host + 8, host + 32}));
  EXPECT_EQ(seen.sizes, (std::vector<uint64_t>{16, 4}));
  EXPECT_EQ(seen.inputCount, 1);
  EXPECT_EQ(seen.scalars, std::vector<int64_t>{-7});
}

TEST_F(HostDeviceTest, RunsOnTheCallerOnlyIfItMayBlockAndNothingIsInTheWay) {
  std::vector<bool> ranOnCaller;
  const std::thread::id caller = std::this_thread::get_id();
  TenonCommandList *list = launch(
      [&](const HostLaunch &) { ranOnCaller.push_back(std::this_thread::get_id() == caller); });
  TenonSemaphore *done = semaphore();
  const TenonTimepoint gate{semaphore(), 1};

  submit(list, {}, {done, 1}, TENON_SUBMIT_MAY_BLOCK);
  submit(list, {gate}, {done, 2}, TENON_SUBMIT_MAY_BLOCK);
  submit(list, {}, {done, 3}, TENON_SUBMIT_MAY_BLOCK);
  call(driver_.signal_semaphore, gate);
  ASSERT_EQ(wait({done, 3}), "ok");
  submit(list, {}, {done, 4});
  ASSERT_EQ(wait({done, 4}), "ok");
  EXPECT_EQ(ranOnCaller, (std::vector<bool>{true, false, false, false}));
}

TEST_F(HostDeviceTest, AFailureReachesTheWorkThatWaitsForItAndNoOther) {
  int runs = 0;
  TenonCommandList *good = launch([&](const HostLaunch &) { ++runs; });
  TenonCommandList *bad =
      launch([](const HostLaunch &) { throw Error(TENON_ERROR_UNSUPPORTED, "bad opcode"); });
  TenonSemaphore *first = semaphore();
  const TenonTimepoint dependent{semaphore(), 1};
  const TenonTimepoint independent{semaphore(), 1};

  submit(good, {}, {first, 1});
  submit(bad, {}, {first, 2});
  submit(good, {{first, 2}}, dependent);
  submit(good, {}, independent);
  EXPECT_EQ(wait(independent), "ok");
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(wait(dependent), "3: bad opcode");
  EXPECT_EQ(wait({first, 1}), "ok");
  EXPECT_EQ(call(driver_.signal_semaphore, TenonTimepoint{first, 9}), "3: bad opcode");
  submit(good, {}, {first, 3}, TENON_SUBMIT_MAY_BLOCK);
  EXPECT_EQ(wait({first, 3}), "3: bad opcode");
}

TEST_F(HostDeviceTest, ALostDeviceFailsEveryPendingSemaphore) {
  TenonCommandList *good = launch([](const HostLaunch &) { ADD_FAILURE(); });
  TenonCommandList *fatal =
      launch([](const HostLaunch &) { throw Error(TENON_ERROR_DEVICE_LOST, "on fire"); });
  const TenonTimepoint gate{semaphore(), 1};
  const TenonTimepoint queued{semaphore(), 1};

  submit(fatal, {gate}, {semaphore(), 1});
  submit(good, {}, queued);
  call(driver_.signal_semaphore, gate);
  EXPECT_EQ(wait({semaphore(), 1}), "7: on fire");
  EXPECT_EQ(wait(queued), "7: on fire");
  EXPECT_EQ(submit(good, {}, queued), "7: on fire");
}

TEST_F(HostDeviceTest, GivesReleasedMemoryBack) {
  TenonBuffer *buffer = nullptr;
  ASSERT_EQ(call(driver_.allocate_buffer, 0, 600, &buffer), "ok");
  TenonBuffer *other = nullptr;
  EXPECT_EQ(call(driver_.allocate_buffer, 0, 600, &other),
            "5: memory 'ram' has 400 bytes free, and 600 are needed");
  driver_.release_buffer(device_, buffer);
  create(driver_.release_buffer, driver_.allocate_buffer, 0, 1000);
}

TEST_F(HostDeviceTest, RefusesWhatItDoesNotHave) {
  alignas(256) std::byte host[2];
  TenonBuffer *buffer = nullptr;
  void *mapped = nullptr;
  EXPECT_EQ(call(driver_.allocate_buffer, 1, 8, &buffer),
            "2: buffers live in memory 0, not in memory 1");
  EXPECT_EQ(call(driver_.import_buffer, 0, host + 1, 1, &buffer),
            "2: imported memory must be aligned to 256 bytes");
  buffer = create(driver_.release_buffer, driver_.allocate_buffer, 0, 8);
  EXPECT_EQ(call(driver_.map_buffer, buffer, &mapped), "3: the buffer is not visible to the host");
  EXPECT_EQ(submit(launch([](const HostLaunch &) {}), {}, {semaphore(), 1}, 0, 1),
            "2: the device has no queue 1");
  EXPECT_EQ(submit(nullptr, {}, {semaphore(), 1}), "2: a submission has no command list");
}

TEST_F(HostDeviceTest, RefusesMalformedCommands) {
  TenonBuffer *buffer = create(driver_.release_buffer, driver_.allocate_buffer, 0, 8);
  const auto record = [&](TenonCommandKind kind, const std::vector<TenonBufferRange> &ranges) {
    const TenonCommand command{sizeof(command), kind, nullptr, ranges.data(), ranges.size()};
    TenonCommandList *list = nullptr;
    return call(driver_.record_commands, &command, 1, &list);
  };
  EXPECT_EQ(record(TENON_COMMAND_LAUNCH, {}), "2: a launch has no executable");
  EXPECT_EQ(record(TENON_COMMAND_COPY, {{buffer, 0, 4}, {buffer, 4, 2}}),
            "2: a copy needs two ranges of one size");
  EXPECT_EQ(record(TENON_COMMAND_UPLOAD, {{buffer, 0, 4}}),
            "2: an upload or download needs one range and host memory");
  EXPECT_EQ(record(TENON_COMMAND_COPY, {{nullptr, 0, 4}}), "2: a range has no buffer");
  EXPECT_EQ(record(TENON_COMMAND_COPY, {{buffer, 6, 4}}),
            "2: a range of 4 bytes at offset 6 leaves its buffer of 8 bytes");
  EXPECT_EQ(record(40, {}), "3: unknown command kind 40");
}

} // namespace
} // namespace tenon::sdk
