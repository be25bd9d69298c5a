// A legal kernel as OpenCL C 1.2. That text is the executable, which the driver builds.
#pragma once

#include <tenon/sdk/Ir.h>
#include <tenon/sdk/Machine.h>

#include <string>

namespace tenon::opencl {

/// The kernel takes a pointer and an offset in bytes for each of a launch's buffers.
inline constexpr const char *kKernelName = "tenon_kernel";
/// The source starts with this, and then the number of workgroups.
inline constexpr std::string_view kHeading = "// Tenon kernel, format 1. Workgroups: ";

std::string emitSource(sdk::Op kernel, const sdk::Machine &machine);

} // namespace tenon::opencl
