#include "Description.h"
#include "Device.h"
#include "Emitter.h"
#include "Expressions.h"

#include <tenon/sdk/GpuCompiler.h>
#include <tenon/sdk/Plugin.h>

namespace tenon::opencl {
namespace {

class Compiler : public sdk::GpuCompiler {
public:
  using GpuCompiler::GpuCompiler;

  static constexpr const char *kDialect = tenon_embedded_dialect;
  static constexpr const char *kRules = tenon_embedded_rules;

  static std::vector<sdk::Callback> callbacks() {
    return {sdk::rewrite("Spelling", &Compiler::spelling),
            sdk::rewrite("IsSigned", &Compiler::takesSigned)};
  }

  std::vector<uint8_t> emit(sdk::Op kernel) const override {
    const std::string source = emitSource(kernel, machine());
    return {source.begin(), source.end()};
  }

private:
  sdk::AttributeValue spelling(const sdk::Arguments &arguments) const {
    return spellingOf(arguments.attribute(0).asString(), arguments.value(1).type());
  }

  sdk::AttributeValue takesSigned(const sdk::Arguments &arguments) const {
    return int64_t{isSigned(arguments.attribute(0).asString())};
  }
};

} // namespace
} // namespace tenon::opencl

TENON_PLUGIN("opencl", TENON_OPENCL_VERSION,
             tenon::sdk::deviceSearchTable<tenon::sdk::listGpus<tenon::opencl::findDevices>>(),
             tenon::sdk::compilerTable<tenon::opencl::Compiler>(),
             tenon::sdk::driverTable<tenon::opencl::Device>())
