// What the C API's handles point to.
#pragma once

#include "hal/DevicePool.h"
#include "hal/Tensor.h"

#include <tenon/runtime.h>

#include <list>

namespace tenon::hal::api {
class Model;
} // namespace tenon::hal::api

struct TenonRuntime {
  std::shared_ptr<tenon::hal::DevicePool> devices;
  tenon::hal::Warn warn;

  std::once_flag hasListedTargets;
  std::vector<TenonTargetInfo> targets;
  /// What those point to.
  std::list<std::string> texts;
};

/// Asynchronous calls share the model.
struct TenonModel {
  std::shared_ptr<tenon::hal::api::Model> model;
};

/// It always has storage, so a copy is cheap and shares the elements.
struct TenonTensor {
  tenon::hal::Tensor tensor;
};
