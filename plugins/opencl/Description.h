// The system's OpenCL devices, described from what they report.
#pragma once

#include "Api.h"

#include <tenon/sdk/Gpu.h>

namespace tenon::opencl {

struct FoundDevice {
  cl_device_id handle;
  sdk::Machine machine;
  /// The most that it can run.
  sdk::Workgroups limits;
};

/// At least one, or it throws the reason. They are searched for once.
const std::vector<FoundDevice> &findDevices();

template <typename Value>
Value ask(cl_device_id device, cl_device_info question) {
  return query<Value>(CL(GetDeviceInfo), device, question);
}

} // namespace tenon::opencl
