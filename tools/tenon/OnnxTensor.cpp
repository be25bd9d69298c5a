#include "tools/tenon/OnnxTensor.h"

#include "hal/Packing.h"
#include "tools/tenon/Untrusted.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <span>

namespace tenon::cli {
namespace {

using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little);

constexpr size_t kLargestMessage = std::numeric_limits<int>::max();

struct DataType {
  int code;
  TenonElementType element;
};

constexpr auto kDataTypes = std::to_array<DataType>({
    {TensorProto::BOOL, TENON_TYPE_BOOL},
    {TensorProto::INT8, TENON_TYPE_I8},
    {TensorProto::INT16, TENON_TYPE_I16},
    {TensorProto::INT32, TENON_TYPE_I32},
    {TensorProto::INT64, TENON_TYPE_I64},
    {TensorProto::UINT8, TENON_TYPE_U8},
    {TensorProto::UINT16, TENON_TYPE_U16},
    {TensorProto::UINT32, TENON_TYPE_U32},
    {TensorProto::UINT64, TENON_TYPE_U64},
    {TensorProto::FLOAT16, TENON_TYPE_F16},
    {TensorProto::BFLOAT16, TENON_TYPE_BF16},
    {TensorProto::FLOAT, TENON_TYPE_F32},
    {TensorProto::DOUBLE, TENON_TYPE_F64},
    // These are newer than the ONNX library.
    {17, TENON_TYPE_F8E4M3FN},
    {18, TENON_TYPE_F8E4M3FNUZ},
    {19, TENON_TYPE_F8E5M2},
    {20, TENON_TYPE_F8E5M2FNUZ},
    {21, TENON_TYPE_U4},
    {22, TENON_TYPE_I4},
    {23, TENON_TYPE_F4E2M1},
    {24, TENON_TYPE_F8E8M0},
    {25, TENON_TYPE_U2},
    {26, TENON_TYPE_I2},
});

/// Keeps the low `size` bytes of each value: ONNX stores narrow types in wider fields.
template <typename Values>
std::vector<std::byte> narrow(const Values &values, size_t size) {
  std::vector<std::byte> data;
  data.reserve(values.size() * size);
  for (const auto &value : values) {
    std::span bytes = std::as_bytes(std::span(&value, 1)).first(size);
    data.insert(data.end(), bytes.begin(), bytes.end());
  }
  return data;
}

std::vector<std::byte> dataOf(const TensorProto &proto, TenonElementType element) {
  if (proto.has_raw_data()) {
    std::span bytes = std::as_bytes(std::span(proto.raw_data()));
    return {bytes.begin(), bytes.end()};
  }
  size_t size = hal::elementSize(element);
  switch (element) {
  case TENON_TYPE_F32:
    return narrow(proto.float_data(), size);
  case TENON_TYPE_F64:
    return narrow(proto.double_data(), size);
  case TENON_TYPE_I64:
    return narrow(proto.int64_data(), size);
  case TENON_TYPE_U32:
  case TENON_TYPE_U64:
    return narrow(proto.uint64_data(), size);
  default:
    return narrow(proto.int32_data(), size);
  }
}

hal::Result<hal::Tensor> unpack(const hal::TensorType &type, std::span<const std::byte> packed) {
  unsigned bits = hal::elementBits(type.element);
  if (size_t size = hal::packedSize(type.elementCount(), bits); packed.size() != size)
    return hal::fail("{} takes {} bytes, but it has {} bytes of data", type.str(), size,
                     packed.size());
  hal::Tensor tensor{type, std::vector<std::byte>(type.byteSize())};
  hal::unpackElements(packed, bits, tensor.data);
  return tensor;
}

} // namespace

int onnxCodeOf(TenonElementType element) {
  return std::ranges::find(kDataTypes, element, &DataType::element)->code;
}

hal::Result<hal::Tensor> decodeOnnxTensor(std::string_view bytes) {
  TensorProto proto;
  if (bytes.size() > kLargestMessage || !proto.ParseFromArray(bytes.data(), bytes.size()) ||
      proto.data_type() == TensorProto::UNDEFINED)
    return hal::fail("it is not an ONNX tensor, or it is truncated");
  if (proto.data_location() == TensorProto::EXTERNAL)
    return hal::fail("its data is in another file, which only a model's weights may be");

  const auto *known = std::ranges::find(kDataTypes, proto.data_type(), &DataType::code);
  if (known == kDataTypes.end())
    return hal::fail("its ONNX data type {} is not supported",
                     TensorProto::DataType_IsValid(proto.data_type())
                         ? TensorProto::DataType_Name(proto.data_type())
                         : std::to_string(proto.data_type()));

  TENON_TRY_ASSIGN(hal::TensorType type,
                   hal::checkedType(known->element, {proto.dims().begin(), proto.dims().end()}));
  if (hal::elementBits(type.element) < 8)
    return unpack(type, dataOf(proto, type.element));
  return checkedTensor(type, dataOf(proto, type.element));
}

hal::Result<std::string> encodeOnnxTensor(const hal::Tensor &tensor, const std::string &name) {
  TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(onnxCodeOf(tensor.type.element));
  proto.mutable_dims()->Assign(tensor.type.shape.begin(), tensor.type.shape.end());
  if (unsigned bits = hal::elementBits(tensor.type.element); bits < 8) {
    std::vector<std::byte> packed = hal::packElements(tensor.data, bits);
    proto.set_raw_data(packed.data(), packed.size());
  } else {
    proto.set_raw_data(tensor.data.data(), tensor.data.size());
  }
  if (proto.ByteSizeLong() > kLargestMessage)
    return hal::fail("a .pb file cannot exceed 2 GiB; use --output-format npy");
  return proto.SerializeAsString();
}

} // namespace tenon::cli
