// An executable: the emitter's source, built for one device.
#pragma once

#include "Api.h"

#include <tenon/sdk/Driver.h>

namespace tenon::opencl {

class Program : public sdk::Executable {
public:
  /// Takes the device's binary from the cache, or builds it and puts it there.
  Program(cl_context context, cl_device_id device, std::string_view source,
          const sdk::Cache &cache);

  size_t workgroups() const { return workgroups_; }

  /// A kernel holds its arguments, so each launch has its own.
  Owned<cl_kernel> createKernel() const;

private:
  size_t workgroups_ = 0;
  Owned<cl_program> program_;
};

} // namespace tenon::opencl
