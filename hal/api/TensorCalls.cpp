// The tenon_tensor functions.

#include "hal/Shapes.h"
#include "hal/Storage.h"
#include "hal/api/Handles.h"
#include "hal/api/Status.h"

using namespace tenon::hal;
using namespace tenon::hal::api;

namespace {

TenonStatus createEmpty(Storage::Kind kind, TenonTensor **tensor) {
  return guard([&]() -> Result<> {
    TENON_TRY(require({{"tensor", tensor}}));
    *tensor = new TenonTensor{{.storage = std::make_shared<Storage>(kind)}};
    return {};
  });
}

Result<> checkCapacity(const TensorType &type, const void *data, size_t capacity) {
  if (capacity < type.byteSize())
    return fail("{} takes {} bytes, but the buffer has {}", type.str(), type.byteSize(), capacity);
  return capacity != 0 ? require({{"data", data}}) : Result<>();
}

} // namespace

TenonStatus tenon_tensor_wrap(TenonElementType element, const int64_t *shape, size_t rank,
                              void *data, size_t capacity, TenonTensor **tensor) {
  return guard([&]() -> Result<> {
    TENON_TRY(require({{"tensor", tensor}}));
    if (rank != 0)
      TENON_TRY(require({{"shape", shape}}));
    const size_t width = elementSize(element);
    if (width == 0)
      return fail("{} is not an element type", element);
    TENON_TRY_ASSIGN(TensorType type, checkedType(element, {shape, shape + rank}));
    TENON_TRY(checkCapacity(type, data, capacity));
    if (reinterpret_cast<uintptr_t>(data) % width != 0)
      return fail("{} elements must be aligned to {} bytes", elementName(element), width);
    auto storage = std::make_shared<Storage>(std::span(static_cast<std::byte *>(data), capacity));
    *tensor = new TenonTensor{{.type = std::move(type), .storage = std::move(storage)}};
    return {};
  });
}

TenonStatus tenon_tensor_create(TenonTensor **tensor) {
  return createEmpty(Storage::Kind::Host, tensor);
}

TenonStatus tenon_tensor_create_on_device(TenonTensor **tensor) {
  return createEmpty(Storage::Kind::Device, tensor);
}

void tenon_tensor_release(TenonTensor *tensor) {
  delete tensor;
}

TenonElementType tenon_tensor_element(const TenonTensor *tensor) {
  return tensor ? tensor->tensor.type.element : TenonElementType{TENON_TYPE_UNKNOWN};
}

size_t tenon_tensor_rank(const TenonTensor *tensor) {
  return tensor ? tensor->tensor.type.shape.size() : 0;
}

const int64_t *tenon_tensor_shape(const TenonTensor *tensor) {
  return tensor ? tensor->tensor.type.shape.data() : nullptr;
}

size_t tenon_tensor_byte_size(const TenonTensor *tensor) {
  return tensor ? tensor->tensor.type.byteSize() : 0;
}

void *tenon_tensor_data(const TenonTensor *tensor) {
  return tensor ? tensor->tensor.storage->host().data() : nullptr;
}

TenonStatus tenon_tensor_read(const TenonTensor *tensor, void *data, size_t capacity) {
  return guard([&]() -> Result<> {
    TENON_TRY(require({{"tensor", tensor}}));
    const Tensor &source = tensor->tensor;
    if (!source.type.isValid() || !source.storage->holds(source.type))
      return fail("no run has written the tensor");
    TENON_TRY(checkCapacity(source.type, data, capacity));
    return copyElements(source, static_cast<std::byte *>(data), source.type.shape);
  });
}
