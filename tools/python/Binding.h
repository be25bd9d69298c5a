// The parts of `tenon._native`, whose contract is tenon/_native.pyi.
#pragma once

#include "hal/Result.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tenon/runtime.hpp>

namespace tenon::python {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Names from a model need not be valid UTF-8.
inline nb::str textOf(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

template <typename Value>
Value valueOf(hal::Result<Value> result) {
  if (!result)
    throw Error(result.error().status, result.error().message.c_str());
  if constexpr (!std::is_void_v<Value>)
    return std::move(*result);
}

void bindTensors(nb::module_ &module);
void bindFindings(nb::module_ &module);

} // namespace tenon::python
