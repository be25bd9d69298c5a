#include "Commands.h"

#include "Program.h"

#include <fmt/format.h>

namespace tenon::opencl {
namespace {

cl_mem memoryOf(const sdk::BufferRange &range) {
  return static_cast<Buffer *>(range.buffer)->memory.get();
}

/// Sub-buffers would have to be aligned, and must not overlap while they are in use.
Owned<cl_kernel> bind(const sdk::Command &launch) {
  Owned<cl_kernel> kernel = static_cast<Program *>(launch.executable)->createKernel();
  const auto arguments = query<cl_uint>(CL(GetKernelInfo), kernel.get(), CL_KERNEL_NUM_ARGS);
  if (arguments != 2 * launch.ranges.size())
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     fmt::format("a kernel takes {} buffers, and its launch has {}", arguments / 2,
                                 launch.ranges.size()));
  cl_uint index = 0;
  for (const sdk::BufferRange &range : launch.ranges) {
    cl_mem memory = memoryOf(range);
    const cl_ulong offset = range.offset;
    check(
        CL(SetKernelArg)(kernel.get(), index++, sizeof(cl_mem), static_cast<const void *>(&memory)),
        "bind a buffer");
    check(CL(SetKernelArg)(kernel.get(), index++, sizeof(offset), &offset), "bind a buffer");
  }
  return kernel;
}

} // namespace

Commands::Commands(Device &device, const std::vector<sdk::Command> &commands) : device_(device) {
  for (const sdk::Command &command : commands) {
    if (command.kind == TENON_COMMAND_LAUNCH)
      steps_.push_back({command, bind(command), nullptr, {.label = command.label}});
    else if (command.ranges.front().size > 0)
      steps_.push_back({command});
  }
}

cl_int Commands::enqueue(Step &step) const {
  const sdk::Command &command = step.command;
  const sdk::BufferRange &first = command.ranges.front();
  const sdk::BufferRange &last = command.ranges.back();
  cl_command_queue queue = device_.queue();
  cl_event event = nullptr;
  cl_int status = CL_SUCCESS;
  if (command.kind == TENON_COMMAND_LAUNCH) {
    const size_t threads = device_.threads();
    const size_t total = threads * static_cast<Program *>(command.executable)->workgroups();
    status = CL(EnqueueNDRangeKernel)(queue, step.kernel.get(), 1, nullptr, &total, &threads, 0,
                                      nullptr, &event);
  } else if (command.kind == TENON_COMMAND_COPY) {
    status = CL(EnqueueCopyBuffer)(queue, memoryOf(first), memoryOf(last), first.offset,
                                   last.offset, first.size, 0, nullptr, &event);
  } else if (command.kind == TENON_COMMAND_UPLOAD) {
    status = CL(EnqueueWriteBuffer)(queue, memoryOf(first), CL_FALSE, first.offset, first.size,
                                    command.host, 0, nullptr, &event);
  } else {
    status = CL(EnqueueReadBuffer)(queue, memoryOf(first), CL_FALSE, first.offset, first.size,
                                   command.host, 0, nullptr, &event);
  }
  step.event.reset(event);
  return status;
}

/// After a command has failed, the specification promises nothing of its context.
void Commands::collect(Step &step) const {
  cl_event event = step.event.get();
  const auto status = query<cl_int>(CL(GetEventInfo), event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status != CL_COMPLETE)
    throw sdk::Error(TENON_ERROR_DEVICE_LOST,
                     fmt::format("the device was lost in {} (error {})",
                                 step.kernel ? "'" + step.record.label + "'" : "a copy", status));
  if (!step.kernel || !device_.recordsLaunches())
    return;
  const auto timeAt = [&](cl_profiling_info moment) {
    return query<cl_ulong>(CL(GetEventProfilingInfo), event, moment);
  };
  step.record.durationNs =
      static_cast<double>(timeAt(CL_PROFILING_COMMAND_END) - timeAt(CL_PROFILING_COMMAND_START));
  device_.report(step.record);
}

void Commands::run() {
  cl_int enqueued = CL_SUCCESS;
  for (auto step = steps_.begin(); step != steps_.end() && enqueued == CL_SUCCESS; ++step)
    enqueued = enqueue(*step);
  // Even after a failure, since the commands that were enqueued use the host's memory.
  const cl_int finished = CL(Finish)(device_.queue());
  if (finished != CL_SUCCESS)
    throw sdk::Error(TENON_ERROR_DEVICE_LOST,
                     fmt::format("the device was lost (error {})", finished));
  check(enqueued, "start a command");
  for (Step &step : steps_)
    collect(step);
}

} // namespace tenon::opencl
