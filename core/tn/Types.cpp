#include "core/tn/Types.h"

#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon::tn {

bool isStorageType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return !integer.isSigned() && llvm::is_contained({2U, 4U}, integer.getWidth());
  return isa<Float8E4M3FNType, Float8E4M3FNUZType, Float8E5M2Type, Float8E5M2FNUZType,
             Float8E8M0FNUType, Float4E2M1FNType>(type);
}

bool isElementType(Type type) {
  if (isStorageType(type))
    return true;
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignlessInteger(1) ||
           (!integer.isSigned() && llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth()));
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

bool hasBounds(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return false;
  if (tensor.hasStaticShape())
    return !tensor.getEncoding();
  auto encoding = dyn_cast_if_present<BoundsAttr>(tensor.getEncoding());
  return encoding && encoding.getBounds().size() == tensor.getNumDynamicDims() &&
         llvm::all_of(encoding.getBounds(), [](int64_t bound) { return bound >= 0; });
}

int64_t elementBytes(Type elementType) {
  return (elementType.getIntOrFloatBitWidth() + 7) / 8;
}

int64_t tensorBytes(ShapedType type) {
  return type.getNumElements() * elementBytes(type.getElementType());
}

SmallVector<Extent> extentsOf(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  SmallVector<Extent> extents;
  size_t nextBound = 0;
  for (int64_t size : type.getShape()) {
    if (ShapedType::isDynamic(size))
      extents.push_back({cast<BoundsAttr>(type.getEncoding()).getBounds()[nextBound++], true});
    else
      extents.push_back({size, false});
  }
  return extents;
}

RankedTensorType tensorOf(ArrayRef<Extent> extents, Type elementType) {
  SmallVector<int64_t> shape;
  SmallVector<int64_t> bounds;
  for (Extent extent : extents) {
    shape.push_back(extent.isDynamic ? ShapedType::kDynamic : extent.bound);
    if (extent.isDynamic)
      bounds.push_back(extent.bound);
  }
  if (bounds.empty())
    return RankedTensorType::get(shape, elementType);
  return RankedTensorType::get(shape, elementType,
                               BoundsAttr::get(elementType.getContext(), bounds));
}

Type withElementType(Type type, Type elementType) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return RankedTensorType::get(tensor.getShape(), elementType, tensor.getEncoding());
  return elementType;
}

SmallVector<int64_t> otherAxes(int64_t rank, ArrayRef<int64_t> axes) {
  SmallVector<int64_t> others;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (!llvm::is_contained(axes, axis))
      others.push_back(axis);
  return others;
}

} // namespace tenon::tn
