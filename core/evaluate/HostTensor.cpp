#include "core/evaluate/HostTensor.h"

#include "core/tn/Constants.h"

#include <cmath>
#include <cstring>
#include <limits>

using namespace mlir;

namespace tenon {
namespace {

// All of a model's weights may become one of these two, and the general conversions are slow.

struct Half {
  uint16_t bits;

  static Half nearest(double value) {
    if (const double size = std::abs(value); !(size >= 0x1p-14 && size < 0x1p16))
      return {llvm::bit_cast<uint16_t>(static_cast<_Float16>(value))};
    // Scaling aligns the exponents, which leaves 42 bits to round off.
    const auto wide = llvm::bit_cast<uint64_t>(value * 0x1p-1008);
    const uint64_t rounded = (wide + (uint64_t{1} << 41) - 1 + ((wide >> 42) & 1)) >> 42;
    return {static_cast<uint16_t>(((wide >> 48) & 0x8000) | (rounded & 0x7FFF))};
  }
  double exact() const { return llvm::bit_cast<_Float16>(bits); }
};

/// The upper half of an f32.
struct BFloat {
  uint16_t bits;

  static BFloat nearest(double value) {
    if (auto single = static_cast<float>(value); single == value) {
      auto wide = llvm::bit_cast<uint32_t>(single);
      return {static_cast<uint16_t>((wide + 0x7FFF + ((wide >> 16) & 1)) >> 16)};
    }
    APFloat rounded(value);
    bool isInexact = false;
    rounded.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &isInexact);
    return {static_cast<uint16_t>(rounded.bitcastToAPInt().getZExtValue())};
  }
  double exact() const { return llvm::bit_cast<float>(uint32_t{bits} << 16); }
};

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
    return isFloat ? (elementType.isF16() ? F16 : BF16) : isUnsigned ? U16 : I16;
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
  case Storage::F16:
    return visitor(Half{});
  case Storage::BF16:
    return visitor(BFloat{});
  case Storage::F32:
    return visitor(float{});
  case Storage::F64:
    return visitor(double{});
  }
  llvm_unreachable("unknown storage");
}

template <typename T>
void HostTensor::read(int64_t first, MutableArrayRef<T> values) const {
  visitStorage([&]<typename Stored>(Stored element) {
    const char *source = bytes().data() + first * sizeof element;
    for (T &value : values) {
      std::memcpy(&element, source, sizeof element);
      source += sizeof element;
      if constexpr (std::is_class_v<Stored>)
        value = convert<T>(element.exact());
      else
        value = convert<T>(element);
    }
  });
}

template <typename T>
void HostTensor::write(int64_t first, ArrayRef<T> values) {
  visitStorage([&]<typename Stored>(Stored element) {
    char *target = mutableBytes().data() + first * sizeof element;
    for (const T value : values) {
      if constexpr (std::is_class_v<Stored>)
        element = Stored::nearest(static_cast<double>(value));
      else
        element = convert<Stored>(value);
      std::memcpy(target, &element, sizeof element);
      target += sizeof element;
    }
  });
}

template void HostTensor::read(int64_t, MutableArrayRef<double>) const;
template void HostTensor::read(int64_t, MutableArrayRef<int64_t>) const;
template void HostTensor::read(int64_t, MutableArrayRef<uint64_t>) const;
template void HostTensor::write(int64_t, ArrayRef<double>);
template void HostTensor::write(int64_t, ArrayRef<int64_t>);
template void HostTensor::write(int64_t, ArrayRef<uint64_t>);

ElementsAttr HostTensor::toAttribute() const {
  auto keepAlive = [blob = blob_](void * /*data*/, size_t /*size*/, size_t /*alignment*/) {};
  return tn::constantValue(type_, UnmanagedAsmResourceBlob::allocateWithAlign(
                                      bytes(), blob_->getDataAlignment(), std::move(keepAlive)));
}

} // namespace tenon
