// The tenon_runtime functions.

#include "hal/api/Flags.h"
#include "hal/api/Handles.h"
#include "hal/api/Status.h"

#include <cstdio>

using namespace tenon::hal;
using namespace tenon::hal::api;

namespace {

void printWarning(void *, const char *message) {
  std::fprintf(stderr, "tenon: warning: %s\n", message);
}

void listTargets(TenonRuntime &runtime) {
  const auto keep = [&](std::string text) {
    return runtime.texts.emplace_back(std::move(text)).c_str();
  };
  const TenonStatus status = guard([&]() -> Result<> {
    for (const Target &target : runtime.devices->registry().targets()) {
      const Result<std::string> device = target.probe();
      runtime.targets.push_back({keep(target.name()), keep(target.machine.summary),
                                 target.machine.kind,
                                 device ? nullptr : keep(device.error().message)});
    }
    return {};
  });
  if (status != TENON_OK)
    runtime.warn(tenon_last_error());
}

} // namespace

const char *tenon_version() {
  return TENON_VERSION;
}

TenonStatus tenon_runtime_create(const char *const *options, TenonWarningHandler handler,
                                 void *context, TenonRuntime **runtime) {
  return guard([&]() -> Result<> {
    TENON_TRY(require({{"runtime", runtime}}));
    TENON_TRY_ASSIGN(const RuntimeOptions parsed, parseRuntimeFlags(options));
    TENON_TRY_ASSIGN(Registry registry, Registry::discover(parsed.plugins));
    auto created = std::make_unique<TenonRuntime>();
    created->warn = [handle = handler ? handler : printWarning, context](const std::string &text) {
      handle(context, text.c_str());
    };
    std::ranges::for_each(registry.problems(), created->warn);
    created->devices = std::make_shared<DevicePool>(
        std::move(registry), tenon::sdk::DeviceOptions{.threads = parsed.threads});
    *runtime = created.release();
    return {};
  });
}

void tenon_runtime_release(TenonRuntime *runtime) {
  delete runtime;
}

size_t tenon_runtime_target_count(TenonRuntime *runtime) {
  if (!runtime)
    return 0;
  std::call_once(runtime->hasListedTargets, listTargets, *runtime);
  return runtime->targets.size();
}

const TenonTargetInfo *tenon_runtime_target(TenonRuntime *runtime, size_t index) {
  return index < tenon_runtime_target_count(runtime) ? &runtime->targets[index] : nullptr;
}
