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

bool hasExtents(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape())
    return false;
  if (!tensor.getEncoding())
    return true;
  auto encoding = dyn_cast<AffineMapAttr>(tensor.getEncoding());
  if (!encoding || encoding.getValue().getNumDims() > 0 ||
      encoding.getValue().getNumResults() != tensor.getRank())
    return false;
  auto isBound = [](Extent extent, int64_t size) { return extent.bound() == size; };
  return std::ranges::equal(extentsOf(tensor), tensor.getShape(), isBound);
}

bool isBounded(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getEncoding();
}

int64_t elementBytes(Type elementType) {
  return (elementType.getIntOrFloatBitWidth() + 7) / 8;
}

int64_t tensorBytes(ShapedType type) {
  return type.getNumElements() * elementBytes(type.getElementType());
}

SmallVector<Extent> extentsOf(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  auto extents = llvm::to_vector_of<Extent>(type.getShape());
  if (auto encoding = cast_if_present<AffineMapAttr>(type.getEncoding()))
    for (auto [extent, expression] : llvm::zip_equal(extents, encoding.getValue().getResults()))
      extent = Extent(expression, extent.bound());
  return extents;
}

AffineMapAttr extentsMap(ArrayRef<Extent> extents, MLIRContext *context) {
  if (llvm::all_of(extents, std::mem_fn(&Extent::isStatic)))
    return {};
  const SmallVector<AffineExpr, 4> expressions =
      llvm::map_to_vector(extents, [&](Extent extent) { return extent.expression(context); });
  return AffineMapAttr::get(AffineMap::inferFromExprList(expressions, context).front());
}

RankedTensorType tensorOf(ArrayRef<Extent> extents, Type elementType) {
  return RankedTensorType::get(llvm::map_to_vector(extents, std::mem_fn(&Extent::bound)),
                               elementType, extentsMap(extents, elementType.getContext()));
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
