#include "Api.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <tenon/sdk/Error.h>

namespace tenon::opencl {
namespace {

void *openLoader() {
  if (void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL))
    return loader;
  throw sdk::Error(TENON_ERROR_UNAVAILABLE,
                   fmt::format("there is no OpenCL loader: {}", dlerror()));
}

} // namespace

void *findFunction(const char *name) {
  static void *const loader = openLoader();
  if (void *function = dlsym(loader, name))
    return function;
  throw sdk::Error(TENON_ERROR_UNAVAILABLE, fmt::format("the OpenCL loader lacks {}", name));
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS)
    return;
  const std::string failure = fmt::format("OpenCL could not {}", action);
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
      status == CL_OUT_OF_RESOURCES)
    throw sdk::Error(
        TENON_ERROR_OUT_OF_MEMORY,
        fmt::format("{}: it is out of memory or resources (error {})", failure, status));
  throw sdk::Error(TENON_ERROR_INTERNAL, fmt::format("{} (error {})", failure, status));
}

void Release::operator()(cl_command_queue queue) const {
  CL(ReleaseCommandQueue)(queue);
}

void Release::operator()(cl_context context) const {
  CL(ReleaseContext)(context);
}

void Release::operator()(cl_event event) const {
  CL(ReleaseEvent)(event);
}

void Release::operator()(cl_kernel kernel) const {
  CL(ReleaseKernel)(kernel);
}

void Release::operator()(cl_mem memory) const {
  CL(ReleaseMemObject)(memory);
}

void Release::operator()(cl_program program) const {
  CL(ReleaseProgram)(program);
}

} // namespace tenon::opencl
