// A whole graph-level plugin: a fixed-function block that takes the softmax of rows.
#include <tenon/sdk/Compiler.h>
#include <tenon/sdk/HostDevice.h>
#include <tenon/sdk/Plugin.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

using namespace tenon::sdk;

namespace {

/// The executable.
struct Descriptor {
  std::int64_t elements;
  std::int64_t rowLength;
};

std::vector<Machine> listMachines() {
  Machine machine;
  machine.summary = "a softmax block";
  machine.level = TENON_LEVEL_GRAPH;
  machine.memories = {{"main", TENON_MEMORY_MAIN, 0, 1 << 30, 64, 10, 100}};
  machine.types = {TENON_TYPE_F32};
  return {machine};
}

class SoftmaxCompiler : public Compiler {
public:
  using Compiler::Compiler;

  static constexpr const char *kDialect = tenon_embedded_dialect;
  static constexpr const char *kRules = tenon_embedded_rules;
  static std::vector<Callback> callbacks() {
    return {constraint("IsLastAxis", &SoftmaxCompiler::isLastAxis)};
  }

  std::vector<std::uint8_t> emit(Op kernel) const override {
    const Type input = kernel.region().ops().front().operand(0).type();
    const Descriptor descriptor{input.elementCount(), input.shape().back()};
    std::vector<std::uint8_t> binary(sizeof(descriptor));
    std::memcpy(binary.data(), &descriptor, sizeof(descriptor));
    return binary;
  }

private:
  Verdict isLastAxis(const Arguments &arguments) const {
    const Op composite = arguments.op(0);
    const std::int64_t rank = composite.operand(0).type().shape().size();
    const Attribute axes = composite.attribute("parameters").find("axes").value();
    if (axes.asIntegers() != std::vector{rank - 1})
      return Verdict::refuse("the block works along the last axis only");
    return Verdict::accept();
  }
};

class SoftmaxKernel : public HostKernel {
public:
  explicit SoftmaxKernel(Descriptor descriptor) : descriptor_(descriptor) {}

  void run(const HostLaunch &launch) override {
    const std::int64_t length = descriptor_.rowLength;
    for (std::int64_t start = 0; start < descriptor_.elements; start += length) {
      const float *in = static_cast<const float *>(launch.buffers.at(0)) + start;
      float *out = static_cast<float *>(launch.buffers.at(1)) + start;
      const float largest = *std::max_element(in, in + length);
      std::transform(in, in + length, out, [&](float x) { return std::exp(x - largest); });
      const float sum = std::accumulate(out, out + length, 0.0F);
      std::transform(out, out + length, out, [&](float x) { return x / sum; });
    }
  }

private:
  Descriptor descriptor_;
};

class SoftmaxDevice : public HostDevice {
public:
  SoftmaxDevice(const Machine &machine, const DeviceOptions &options)
      : HostDevice(machine, options) {}

  static std::string probe(const Machine &) { return "softmax-0"; }

  std::unique_ptr<HostKernel> loadKernel(const std::byte *binary, std::size_t size) override {
    Descriptor descriptor{};
    if (size != sizeof(descriptor))
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "the executable is not a descriptor");
    std::memcpy(&descriptor, binary, size);
    return std::make_unique<SoftmaxKernel>(descriptor);
  }
};

} // namespace

TENON_PLUGIN("softmax", "1.0", descriptionTable<listMachines>(), compilerTable<SoftmaxCompiler>(),
             driverTable<SoftmaxDevice>())
