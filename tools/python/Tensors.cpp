// Tensors that share their memory with Python's arrays.

#include "hal/Tensor.h"
#include "tools/python/Binding.h"

#include <nanobind/ndarray.h>

namespace tenon::python {
namespace {

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Bytes = nb::ndarray<nb::numpy, uint8_t, nb::ndim<1>>;

std::string nameOf(nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  const std::string bits = std::to_string(type.bits);
  switch (static_cast<nb::dlpack::dtype_code>(type.code)) {
  case Bool:
    return "bool";
  case Int:
    return "int" + bits;
  case UInt:
    return "uint" + bits;
  case Float:
    return "float" + bits;
  case Bfloat:
    return "bfloat" + bits;
  case Complex:
    return "complex" + bits;
  default:
    return "DLPack's type " + std::to_string(type.code);
  }
}

/// Holds the array, which may be a contiguous copy of what the caller gave.
struct WrappedTensor : Tensor {
  Array array;
};

WrappedTensor wrap(const Array &array, const std::optional<std::string> &element) {
  const std::string name = element.value_or(nameOf(array.dtype()));
  const std::optional<TenonElementType> type = hal::parseElementName(name);
  if (!type)
    throw Error(TENON_ERROR_INVALID_ARGUMENT, ("there are no tensors of " + name).c_str());
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  // A run only reads its inputs.
  return {Tensor::wrap(*type, shape, const_cast<void *>(array.data()), array.nbytes()), array};
}

Bytes viewBytes(nb::pointer_and_handle<Tensor> tensor) {
  return Bytes(tensor.p->data(), {tensor.p->byteSize()}, tensor.h);
}

void readInto(const Tensor &tensor, const Bytes &bytes) {
  const nb::gil_scoped_release release;
  api::detail::check(tenon_tensor_read(tensor.get(), bytes.data(), bytes.size()));
}

} // namespace

void bindTensors(nb::module_ &module) {
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<>())
      .def_static("on_device", &Tensor::onDevice)
      .def("element", [](const Tensor &self) { return textOf(hal::elementName(self.element())); })
      .def("shape", &Tensor::shape)
      .def("view_bytes", viewBytes)
      .def("read_into", readInto);
  const nb::class_<WrappedTensor, Tensor> wrapped(module, "WrappedTensor");
  module.def("wrap", wrap, nb::arg("array"), nb::arg("element") = nb::none());
}

} // namespace tenon::python
