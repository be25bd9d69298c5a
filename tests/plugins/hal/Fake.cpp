// Devices of every kind, over memory with and without host access. An executable is the name of
// one of a few kernels on int32 elements.
#include <tenon/abi/compiler.h>
#include <tenon/sdk/HostDevice.h>
#include <tenon/sdk/Plugin.h>

#include <condition_variable>
#include <cstring>

namespace {

using namespace tenon;

sdk::Machine makeMachine(std::string variant, TenonDeviceKind kind, uint32_t flags) {
  sdk::Machine machine{.variant = std::move(variant), .kind = kind};
  machine.memories.push_back(
      {.name = "main", .flags = flags, .size = 1 << 20, .alignment = 64, .bytesPerNs = 1});
  machine.types = {TENON_TYPE_I32};
  return machine;
}

std::vector<sdk::Machine> listMachines() {
  return {
      makeMachine("shared", TENON_DEVICE_HOST,
                  TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT | TENON_MEMORY_IMPORT),
      makeMachine("private", TENON_DEVICE_ACCELERATOR, 0),
      makeMachine("incoherent", TENON_DEVICE_GPU, TENON_MEMORY_HOST_VISIBLE),
      makeMachine("software", TENON_DEVICE_SOFTWARE_GPU, 0),
      makeMachine("simulated", TENON_DEVICE_SIMULATOR, 0),
      makeMachine("absent", TENON_DEVICE_ACCELERATOR, 0),
  };
}

sdk::Machine describe(const std::string &variant) {
  if (!variant.starts_with("custom"))
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "no such board");
  return makeMachine(variant, TENON_DEVICE_ACCELERATOR, 0);
}

/// Sums its inputs, and fails on a negative element.
void add(const sdk::HostLaunch &launch) {
  auto *result = static_cast<int32_t *>(launch.buffers.back());
  for (size_t element = 0; element < launch.sizes.back() / sizeof(int32_t); ++element) {
    int32_t sum = 0;
    for (size_t input = 0; input < launch.inputCount; ++input) {
      const int32_t value = static_cast<const int32_t *>(launch.buffers[input])[element];
      if (value < 0)
        throw std::runtime_error("an element is negative");
      sum += value;
    }
    result[element] = sum;
  }
}

/// Writes where its input is.
void locate(const sdk::HostLaunch &launch) {
  std::memcpy(launch.buffers.back(), static_cast<const void *>(launch.buffers.data()),
              sizeof(void *));
}

/// Copies its input, once another launch of it is under way too.
void meet(const sdk::HostLaunch &launch) {
  static std::mutex mutex;
  static std::condition_variable arrived;
  static size_t arrivals = 0;
  std::unique_lock lock(mutex);
  const size_t awaited = (++arrivals + 1) / 2 * 2;
  arrived.notify_all();
  if (!arrived.wait_for(lock, std::chrono::seconds(20), [&] { return arrivals >= awaited; }))
    throw std::runtime_error("nothing else ran meanwhile");
  add(launch);
}

/// Writes where its input is, and then where its output is.
void locateBoth(const sdk::HostLaunch &launch) {
  const void *addresses[] = {launch.buffers.front(), launch.buffers.back()};
  std::memcpy(launch.buffers.back(), static_cast<const void *>(addresses), sizeof(addresses));
}

void unplug(const sdk::HostLaunch &) {
  throw sdk::Error(TENON_ERROR_DEVICE_LOST, "the device was unplugged");
}

class Kernel final : public sdk::HostKernel {
public:
  using Function = void (*)(const sdk::HostLaunch &);

  explicit Kernel(Function function) : function_(function) {}

  void run(const sdk::HostLaunch &launch) override { function_(launch); }
  void report(sdk::LaunchRecord &record) override { record.counters["launches"] = 1; }

private:
  Function function_;
};

class Device final : public sdk::HostDevice {
public:
  Device(const sdk::Machine &machine, const sdk::DeviceOptions &options)
      : HostDevice(machine, options) {}

  static std::string probe(const sdk::Machine &machine) {
    if (machine.variant == "absent")
      throw sdk::Error(TENON_ERROR_UNAVAILABLE, "the board is not plugged in");
    return "fake-" + machine.variant;
  }

  std::unique_ptr<sdk::HostKernel> loadKernel(const std::byte *binary, size_t size) override {
    static const std::map<std::string, Kernel::Function> kKernels{{"add", add},
                                                                  {"locate", locate},
                                                                  {"locate both", locateBoth},
                                                                  {"meet", meet},
                                                                  {"unplug", unplug}};
    const std::string name(reinterpret_cast<const char *>(binary), size);
    if (!kKernels.contains(name))
      throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "no kernel is named '" + name + "'");
    return std::make_unique<Kernel>(kKernels.at(name));
  }
};

// The runtime asks only whether there is one.
const auto kCompiler = sdk::makeStruct<TenonCompilerTable>();

} // namespace

TENON_PLUGIN("fake", "1.2", sdk::descriptionTable<listMachines, describe>(), &kCompiler,
             sdk::driverTable<Device>())
