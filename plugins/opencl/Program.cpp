#include "Program.h"

#include "Description.h"
#include "Emitter.h"

#include <fmt/format.h>

#include <charconv>

namespace tenon::opencl {
namespace {

size_t workgroupsOf(std::string_view source) {
  size_t count = 0;
  if (source.starts_with(kHeading))
    std::from_chars(source.data() + kHeading.size(), source.data() + source.size(), count);
  if (count == 0)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     "the executable is not an OpenCL kernel of Tenon's");
  return count;
}

/// A quantization divides and then rounds, so a division that is 2 ulp off would change its result.
std::string optionsFor(cl_device_id device) {
  const auto floats = ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const bool canRound = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return fmt::format("-cl-std=CL1.2 -w{}",
                     canRound ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

cl_int build(const Owned<cl_program> &program, cl_device_id device, const std::string &options) {
  return CL(BuildProgram)(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
}

/// Null if the driver no longer takes it.
Owned<cl_program> fromBinary(cl_context context, cl_device_id device, std::string_view binary,
                             const std::string &options) {
  const size_t size = binary.size();
  const auto *bytes = reinterpret_cast<const unsigned char *>(binary.data());
  Owned<cl_program> program(
      CL(CreateProgramWithBinary)(context, 1, &device, &size, &bytes, nullptr, nullptr));
  return program && build(program, device, options) == CL_SUCCESS ? std::move(program) : nullptr;
}

Owned<cl_program> fromSource(cl_context context, cl_device_id device, std::string_view source,
                             const std::string &options) {
  const size_t size = source.size();
  const char *text = source.data();
  auto program = create("take a program", CL(CreateProgramWithSource), context, 1, &text, &size);
  const cl_int status = build(program, device, options);
  if (status == CL_BUILD_PROGRAM_FAILURE)
    throw sdk::Error(TENON_ERROR_UNSUPPORTED,
                     "the device's compiler refused a kernel: " +
                         query<std::string>(CL(GetProgramBuildInfo), program.get(), device,
                                            CL_PROGRAM_BUILD_LOG));
  check(status, "build a program");
  return program;
}

std::vector<unsigned char> binaryOf(cl_program program) {
  std::vector<unsigned char> binary(
      query<size_t>(CL(GetProgramInfo), program, CL_PROGRAM_BINARY_SIZES));
  unsigned char *target = binary.data();
  check(CL(GetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof(target),
                           static_cast<void *>(&target), nullptr),
        "give a program's binary");
  return binary;
}

} // namespace

Program::Program(cl_context context, cl_device_id device, std::string_view source,
                 const sdk::Cache &cache)
    : workgroups_(workgroupsOf(source)) {
  const std::string options = optionsFor(device);
  const std::string key =
      fmt::format("opencl\n{}\n{}\n{}\n{}\n{}", ask<std::string>(device, CL_DEVICE_NAME),
                  ask<std::string>(device, CL_DEVICE_VERSION),
                  ask<std::string>(device, CL_DRIVER_VERSION), options, source);
  if (const std::string binary = cache.load(key); !binary.empty())
    program_ = fromBinary(context, device, binary, options);
  if (program_)
    return;
  program_ = fromSource(context, device, source, options);
  const std::vector<unsigned char> binary = binaryOf(program_.get());
  cache.store(key, binary.data(), binary.size());
}

Owned<cl_kernel> Program::createKernel() const {
  return create("create a kernel", CL(CreateKernel), program_.get(), kKernelName);
}

} // namespace tenon::opencl
