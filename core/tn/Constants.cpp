#include "core/tn/Constants.h"

#include <algorithm>

using namespace mlir;

namespace tenon::tn {
namespace {

/// Up to this size a constant is uniqued, so that equal ones merge and the IR shows its values.
constexpr size_t kLargestDenseBytes = 256;

AsmResourceBlob view(ArrayRef<char> bytes, size_t alignment) {
  return UnmanagedAsmResourceBlob::allocateWithAlign(bytes, alignment);
}

/// Null for dense elements.
DialectResourceBlobManager::BlobEntry *resourceOf(ConstantOp constant) {
  auto value = dyn_cast<DenseResourceElementsAttr>(constant.getValue());
  return value ? value.getRawHandle().getResource() : nullptr;
}

} // namespace

AsmResourceBlob constantBytes(ElementsAttr value) {
  size_t width = elementBytes(value.getElementType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return view(resource.getData(), width);

  auto dense = cast<DenseElementsAttr>(value);
  bool isBoolean = value.getElementType().isInteger(1);
  if (!isBoolean && !dense.isSplat())
    return view(dense.getRawData(), width);

  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(tensorBytes(dense.getType()), width);
  MutableArrayRef<char> bytes = blob.getMutableData();
  if (isBoolean) {
    llvm::copy(dense.getValues<bool>(), bytes.begin());
    return blob;
  }
  for (size_t offset = 0; offset < bytes.size(); offset += width)
    llvm::copy(dense.getRawData(), &bytes[offset]);
  return blob;
}

DenseElementsAttr denseElements(RankedTensorType type, ArrayRef<char> bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

ElementsAttr constantValue(RankedTensorType type, AsmResourceBlob bytes) {
  if (bytes.getData().size() <= kLargestDenseBytes)
    return denseElements(type, bytes.getData());
  // MLIR makes a name unique by trying every suffix in turn, so we offer one that rarely collides.
  auto &resources = DenseResourceElementsHandle::getManagerInterface(type.getContext());
  size_t count = 0;
  resources.getBlobManager().getBlobMap([&](const auto &blobs) { count = blobs.size(); });
  return DenseResourceElementsAttr::get(type, "weight" + std::to_string(count), std::move(bytes));
}

DenseElementsAttr scalarValue(TypedAttr element) {
  return DenseElementsAttr::get(RankedTensorType::get({}, element.getType()), element);
}

TypedAttr splatValue(Value value) {
  while (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getInput();
  auto constant = value.getDefiningOp<ConstantOp>();
  auto splat = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
  return splat ? splat.getSplatValue<TypedAttr>() : nullptr;
}

ResourceHolders::ResourceHolders(Operation *root) {
  root->walk([&](ConstantOp constant) { retain(constant); });
}

void ResourceHolders::retain(ConstantOp constant) {
  if (auto *resource = resourceOf(constant))
    ++counts_[resource];
}

void ResourceHolders::release(ConstantOp constant) {
  if (auto *resource = resourceOf(constant); resource && --counts_[resource] == 0) {
    resource->setBlob(AsmResourceBlob());
    counts_.erase(resource);
  }
}

} // namespace tenon::tn
