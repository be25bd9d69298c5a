// Vulkan, from a loader that is opened when first needed, and its errors in the plugin's terms.
#pragma once

#include <tenon/sdk/Error.h>
#include <vulkan/vulkan_raii.hpp>

#include <string_view>

namespace tenon::vulkan {

/// Throws an Error with TENON_ERROR_UNAVAILABLE if there is no loader or no driver.
const vk::raii::Instance &instance();

sdk::Error toError(const vk::SystemError &error, std::string_view action);

/// Runs `body`, and throws its Vulkan errors as Errors. `action` is such as "allocate a buffer".
template <typename Body>
auto attempt(std::string_view action, Body body) {
  try {
    return body();
  } catch (const vk::SystemError &error) {
    throw toError(error, action);
  }
}

} // namespace tenon::vulkan
