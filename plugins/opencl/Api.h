// OpenCL's functions, from a loader that is opened when first needed.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>

namespace tenon::opencl {

/// Throws an Error with TENON_ERROR_UNAVAILABLE if there is no loader, or it lacks the function.
void *findFunction(const char *name);

/// `CL(Finish)(queue)` calls `clFinish`.
#define CL(name)                                                                                   \
  ([] {                                                                                            \
    static const auto function = reinterpret_cast<decltype(&cl##name)>(findFunction("cl" #name));  \
    return function;                                                                               \
  }())

/// Throws an Error unless `status` is CL_SUCCESS. `action` is such as "allocate a buffer".
void check(cl_int status, std::string_view action);

struct Release {
  void operator()(cl_command_queue queue) const;
  void operator()(cl_context context) const;
  void operator()(cl_event event) const;
  void operator()(cl_kernel kernel) const;
  void operator()(cl_mem memory) const;
  void operator()(cl_program program) const;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function that returns a new object, and its status through a last argument.
template <typename Function, typename... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto *handle = function(arguments..., &status);
  check(status, action);
  return Owned<decltype(handle)>(handle);
}

/// Calls a function such as `clGetDeviceInfo`, whose first arguments these are.
template <typename Value, typename Function, typename... Arguments>
Value query(Function function, Arguments... arguments) {
  Value value{};
  if constexpr (std::is_same_v<Value, std::string>) {
    size_t size = 0;
    check(function(arguments..., 0, nullptr, &size), "answer a query");
    value.resize(size);
    check(function(arguments..., size, value.data(), nullptr), "answer a query");
    value.resize(std::min(value.find('\0'), size));
  } else {
    check(function(arguments..., sizeof(Value), &value, nullptr), "answer a query");
  }
  return value;
}

} // namespace tenon::opencl
