// Something to compile for and run on: a plugin, and one of its machines.
#pragma once

#include "hal/Plugin.h"
#include "hal/Result.h"

#include <tenon/sdk/Machine.h>

#include <memory>
#include <string>

namespace tenon::hal {

struct Target {
  std::shared_ptr<const Plugin> plugin;
  sdk::Machine machine;

  /// "NAME", or "NAME:variant" if the machine has a variant.
  std::string name() const;

  /// The stable id of the device here that runs its code, or the reason why none does. The reason
  /// does not repeat the target's name.
  Result<std::string> probe() const;
};

} // namespace tenon::hal
