// An accelerator whose costs are known: a fixed time for each element of an addition and of an
// exponential, 100 ns for any transfer, and nothing for a launch. An executable is its op's name.
#include <tenon/sdk/Compiler.h>
#include <tenon/sdk/HostDevice.h>
#include <tenon/sdk/Plugin.h>

#include <cmath>

using namespace tenon::sdk;

namespace {

std::vector<Machine> listMachines() {
  Machine machine;
  machine.summary = "an accelerator of known costs";
  machine.memories = {{"main", TENON_MEMORY_MAIN, 0, 1 << 30, 64, 10, 100}};
  machine.types = {TENON_TYPE_F32};
  return {machine};
}

class PricedCompiler : public Compiler {
public:
  using Compiler::Compiler;

  static constexpr const char *kDialect = tenon_embedded_dialect;
  static constexpr const char *kRules = tenon_embedded_rules;

  Cost groupCost(const TenonGroupWork &work) const override {
    return atFullPower(PRICED_ADD * static_cast<double>(work.simple_operations) +
                       PRICED_EXP * static_cast<double>(work.slow_operations));
  }
  Cost launchCost() const override { return atFullPower(0); }
  Cost transferCost(const TenonTransferWork &) const override { return atFullPower(100); }
  std::optional<double> watts() const override { return PRICED_WATTS; }

  std::vector<std::uint8_t> emit(Op kernel) const override {
    const std::string name(kernel.region().ops().front().name());
    return {name.begin(), name.end()};
  }
};

class PricedKernel : public HostKernel {
public:
  explicit PricedKernel(std::string name) : name_(std::move(name)) {}

  void run(const HostLaunch &launch) override {
    const auto *first = static_cast<const float *>(launch.buffers.front());
    const auto *last = static_cast<const float *>(launch.buffers[launch.inputCount - 1]);
    auto *result = static_cast<float *>(launch.buffers.back());
    const bool isSum = name_ == PRICED_NAME ".add";
    const float sign = name_ == PRICED_NAME ".exp" ? 1 : -1;
    for (std::size_t index = 0; index < launch.sizes.back() / sizeof(float); ++index)
      result[index] = isSum ? first[index] + last[index] : sign * std::exp(first[index]);
  }

private:
  std::string name_;
};

class PricedDevice : public HostDevice {
public:
  PricedDevice(const Machine &machine, const DeviceOptions &options)
      : HostDevice(machine, options) {}

  static std::string probe(const Machine &) { return PRICED_NAME; }

  std::unique_ptr<HostKernel> loadKernel(const std::byte *binary, std::size_t size) override {
    return std::make_unique<PricedKernel>(
        std::string(reinterpret_cast<const char *>(binary), size));
  }
};

} // namespace

TENON_PLUGIN(PRICED_NAME, "1.0", descriptionTable<listMachines>(), compilerTable<PricedCompiler>(),
             driverTable<PricedDevice>())
