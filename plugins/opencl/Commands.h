// A command list. OpenCL 1.2 records nothing, so each run enqueues the commands again, with their
// kernels' arguments already set.
#pragma once

#include "Device.h"

namespace tenon::opencl {

class Commands : public sdk::HostCommandList {
public:
  Commands(Device &device, const std::vector<sdk::Command> &commands);

  void run() override;

private:
  struct Step {
    sdk::Command command;
    Owned<cl_kernel> kernel;
    /// Of its last run.
    Owned<cl_event> event;
    sdk::LaunchRecord record;
  };

  cl_int enqueue(Step &step) const;
  void collect(Step &step) const;

  Device &device_;
  std::vector<Step> steps_;
};

} // namespace tenon::opencl
