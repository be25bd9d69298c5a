#include "Device.h"

#include "Description.h"
#include "Host.h"
#include "LargeStack.h"
#include "SharedObject.h"

#include <numeric>

namespace tenon::cpu {
namespace {

constexpr uint32_t kMaxThreads = 1024;
/// A launch whose buffers are no larger than this, together, is over before other threads could
/// help.
constexpr uint64_t kMostBytesForOneThread = 32 << 10;

uint32_t chooseThreads(const sdk::DeviceOptions &options) {
  if (options.threads > kMaxThreads)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "cannot use " + std::to_string(options.threads) +
                                                       " threads: the limit is " +
                                                       std::to_string(kMaxThreads));
  return options.threads != 0 ? options.threads : hostCores();
}

class Kernel final : public sdk::HostKernel {
public:
  Kernel(std::span<const std::byte> binary, ThreadPool &pool)
      : library_(binary),
        function_(reinterpret_cast<KernelFunction>(library_.symbol("tenon_kernel"))), pool_(pool) {}

  void run(const sdk::HostLaunch &launch) override {
    runOnLargeStack([&] {
      if (std::reduce(launch.sizes.begin(), launch.sizes.end()) <= kMostBytesForOneThread)
        function_(launch.buffers.data(), /*part=*/0, /*parts=*/1);
      else
        pool_.run(function_, launch.buffers.data());
    });
  }

private:
  SharedObject library_;
  KernelFunction function_;
  ThreadPool &pool_;
};

} // namespace

Device::Device(const sdk::Machine &machine, const sdk::DeviceOptions &options)
    : HostDevice(machine, options, sdk::Concurrency::Reentrant),
      pool_(chooseThreads(options), hostCores()) {}

std::string Device::probe(const sdk::Machine &machine) {
  checkRunsHere(machine);
  return "host";
}

std::unique_ptr<sdk::HostKernel> Device::loadKernel(const std::byte *binary, size_t size) {
  return std::make_unique<Kernel>(std::span(binary, size), pool_);
}

} // namespace tenon::cpu
