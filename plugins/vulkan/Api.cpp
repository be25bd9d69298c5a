#include "Api.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace tenon::vulkan {
namespace {

vk::raii::Context openLoader() {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  void *entry = loader ? dlsym(loader, "vkGetInstanceProcAddr") : nullptr;
  if (!entry)
    throw sdk::Error(TENON_ERROR_UNAVAILABLE,
                     fmt::format("there is no Vulkan loader: {}", dlerror()));
  return {reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry)};
}

vk::raii::Instance createInstance() {
  const vk::ApplicationInfo application{.pEngineName = "Tenon", .apiVersion = VK_API_VERSION_1_2};
  return {openLoader(), {.pApplicationInfo = &application}};
}

} // namespace

const vk::raii::Instance &instance() {
  // It is never destroyed, since a driver's own statics may be gone by then.
  static const auto *const shared =
      attempt("start", [] { return new vk::raii::Instance(createInstance()); });
  return *shared;
}

sdk::Error toError(const vk::SystemError &error, std::string_view action) {
  const auto failed = [&](TenonStatus status, std::string_view cause) {
    return sdk::Error(status, fmt::format("Vulkan could not {}: {}", action, cause));
  };
  switch (static_cast<vk::Result>(error.code().value())) {
  case vk::Result::eErrorIncompatibleDriver:
    return {TENON_ERROR_UNAVAILABLE, "no Vulkan driver is installed"};
  case vk::Result::eErrorDeviceLost:
    return failed(TENON_ERROR_DEVICE_LOST, "the device was lost");
  case vk::Result::eErrorOutOfDeviceMemory:
    return failed(TENON_ERROR_OUT_OF_MEMORY, "the device is out of memory");
  case vk::Result::eErrorOutOfHostMemory:
    return failed(TENON_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  default:
    return failed(TENON_ERROR_INTERNAL, error.what());
  }
}

} // namespace tenon::vulkan
