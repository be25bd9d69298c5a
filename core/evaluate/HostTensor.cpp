#include "core/evaluate/HostTensor.h"

#include "core/tn/Constants.h"

#include <cmath>
#include <cstring>
#include <limits>

using namespace mlir;

namespace tenon {
namespace {

/// The bits of an f16 or a bf16.
struct Half {
  uint16_t bits;
};

const llvm::fltSemantics &semanticsOf(ShapedType type) {
  return cast<FloatType>(type.getElementType()).getFloatSemantics();
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value))
      return 0;
    if (value <= static_cast<From>(Limits::min()))
      return Limits::min();
    if (value >= static_cast<From>(Limits::max()))
      return Limits::max();
  }
  return static_cast<To>(value);
}

Half toHalf(double value, const llvm::fltSemantics &semantics) {
  // All of a model's weights may come this way, and APFloat is slow.
  if (&semantics == &APFloat::IEEEhalf())
    return {llvm::bit_cast<uint16_t>(static_cast<_Float16>(value))};
  // A bf16 is the upper half of an f32.
  if (auto single = static_cast<float>(value); single == value) {
    auto bits = llvm::bit_cast<uint32_t>(single);
    return {static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)};
  }
  APFloat rounded(value);
  bool isInexact = false;
  rounded.convert(semantics, APFloat::rmNearestTiesToEven, &isInexact);
  return {static_cast<uint16_t>(rounded.bitcastToAPInt().getZExtValue())};
}

} // namespace

HostTensor::HostTensor(RankedTensorType type, AsmResourceBlob blob)
    : type_(type), storage_(storageOf(type.getElementType())),
      blob_(std::make_shared<AsmResourceBlob>(std::move(blob))) {}

HostTensor::HostTensor(RankedTensorType type)
    : HostTensor(type, HeapAsmResourceBlob::allocate(tn::tensorBytes(type), alignof(int64_t))) {}

HostTensor::HostTensor(RankedTensorType type, ArrayRef<char> bytes) : HostTensor(type) {
  llvm::copy(bytes, mutableBytes().begin());
}

HostTensor::HostTensor(ElementsAttr constant)
    : HostTensor(cast<RankedTensorType>(constant.getType()), tn::constantBytes(constant)) {}

HostTensor::Storage HostTensor::storageOf(Type elementType) {
  using enum Storage;
  if (tn::isStorageType(elementType))
    return U8;
  bool isFloat = isa<FloatType>(elementType);
  bool isUnsigned = elementType.isUnsignedInteger();
  switch (elementType.getIntOrFloatBitWidth()) {
  case 1:
    return Bool;
  case 8:
    return isUnsigned ? U8 : I8;
  case 16:
    return isFloat ? Half : isUnsigned ? U16 : I16;
  case 32:
    return isFloat ? F32 : isUnsigned ? U32 : I32;
  default:
    return isFloat ? F64 : isUnsigned ? U64 : I64;
  }
}

template <typename Visitor>
auto HostTensor::visitStorage(Visitor visitor) const {
  switch (storage_) {
  case Storage::Bool:
    return visitor(bool{});
  case Storage::I8:
    return visitor(int8_t{});
  case Storage::I16:
    return visitor(int16_t{});
  case Storage::I32:
    return visitor(int32_t{});
  case Storage::I64:
    return visitor(int64_t{});
  case Storage::U8:
    return visitor(uint8_t{});
  case Storage::U16:
    return visitor(uint16_t{});
  case Storage::U32:
    return visitor(uint32_t{});
  case Storage::U64:
    return visitor(uint64_t{});
  case Storage::Half:
    return visitor(Half{});
  case Storage::F32:
    return visitor(float{});
  case Storage::F64:
    return visitor(double{});
  }
  llvm_unreachable("unknown storage");
}

template <typename T>
T HostTensor::get(int64_t index) const {
  return visitStorage([&]<typename Stored>(Stored element) {
    std::memcpy(&element, &bytes()[index * sizeof element], sizeof element);
    if constexpr (std::is_same_v<Stored, Half>)
      return convert<T>(APFloat(semanticsOf(type_), APInt(16, element.bits)).convertToDouble());
    else
      return convert<T>(element);
  });
}

template <typename T>
void HostTensor::set(int64_t index, T value) {
  visitStorage([&]<typename Stored>(Stored element) {
    if constexpr (std::is_same_v<Stored, Half>)
      element = toHalf(static_cast<double>(value), semanticsOf(type_));
    else
      element = convert<Stored>(value);
    std::memcpy(&mutableBytes()[index * sizeof element], &element, sizeof element);
  });
}

template double HostTensor::get(int64_t) const;
template int64_t HostTensor::get(int64_t) const;
template uint64_t HostTensor::get(int64_t) const;
template void HostTensor::set(int64_t, double);
template void HostTensor::set(int64_t, int64_t);
template void HostTensor::set(int64_t, uint64_t);

ElementsAttr HostTensor::toAttribute() const {
  auto keepAlive = [blob = blob_](void * /*data*/, size_t /*size*/, size_t /*alignment*/) {};
  return tn::constantValue(type_, UnmanagedAsmResourceBlob::allocateWithAlign(
                                      bytes(), blob_->getDataAlignment(), std::move(keepAlive)));
}

} // namespace tenon
