// A layer of the OpenCL loader, which passes on all but one kind of call.

#include "Fault.h"

#include <CL/cl_layer.h>

namespace {

cl_icd_dispatch spoiled;

cl_mem refuseBuffer(cl_context, cl_mem_flags, size_t, void *, cl_int *status) {
  *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int reportFailure(cl_event, cl_event_info, size_t, void *value, size_t *) {
  *static_cast<cl_int *>(value) = CL_OUT_OF_RESOURCES;
  return CL_SUCCESS;
}

cl_program refuseSource(cl_context, cl_uint, const char **, const size_t *, cl_int *status) {
  *status = CL_INVALID_OPERATION;
  return nullptr;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's are in C's style.
cl_int clGetLayerInfo(cl_layer_info question, size_t, void *value, size_t *size) {
  if (question != CL_LAYER_API_VERSION)
    return CL_INVALID_VALUE;
  if (value)
    *static_cast<cl_layer_api_version *>(value) = CL_LAYER_API_VERSION_100;
  if (size)
    *size = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

/// The loader fills in the entries that are null.
cl_int clInitLayer(cl_uint, const cl_icd_dispatch *, cl_uint *count,
                   const cl_icd_dispatch **table) {
  if (isFault("exhausted"))
    spoiled.clCreateBuffer = refuseBuffer;
  if (isFault("lost"))
    spoiled.clGetEventInfo = reportFailure;
  if (isFault("no-compiler"))
    spoiled.clCreateProgramWithSource = refuseSource;
  *count = sizeof(spoiled) / sizeof(void *);
  *table = &spoiled;
  return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
