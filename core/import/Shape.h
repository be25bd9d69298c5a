// The shapes of tensors during import, in which sizes may be known only at run time.
#pragma once

#include "core/tn/Types.h"

#include <mlir/IR/TypeUtilities.h>

namespace tenon::importer {

using tn::Extent;

/// Numbers that are known during import: axes, or static sizes.
using Sizes = llvm::SmallVector<int64_t>;

struct Shape : llvm::SmallVector<Extent, 4> {
  Shape() = default;
  Shape(std::initializer_list<Extent> extents) : SmallVector(extents) {}
  Shape(Extent extent) : SmallVector{extent} {}
  Shape(int64_t size) : SmallVector{Extent(size)} {}
  template <std::ranges::range Range>
  Shape(const Range &sizes) : SmallVector(sizes.begin(), sizes.end()) {}

  Shape first(size_t count) const { return llvm::ArrayRef<Extent>(*this).take_front(count); }
  Shape last(size_t count) const { return llvm::ArrayRef<Extent>(*this).take_back(count); }
  Shape dropFirst(size_t count = 1) const { return last(size() - count); }
  Shape dropLast(size_t count = 1) const { return first(size() - count); }

  bool isStatic() const { return llvm::all_of(*this, std::mem_fn(&Extent::isStatic)); }
  Sizes bounds() const { return llvm::map_to_vector(*this, std::mem_fn(&Extent::bound)); }
  Extent elementCount() const { return llvm::product_of(*this); }

  friend bool operator==(const Shape &lhs, const Shape &rhs) { return llvm::equal(lhs, rhs); }
  friend Shape operator+(Shape lhs, const Shape &rhs) {
    lhs.append(rhs);
    return lhs;
  }
};

inline Shape shapeOf(mlir::Value tensor) {
  return tn::extentsOf(tensor.getType());
}
inline int64_t rankOf(mlir::Value tensor) {
  return llvm::cast<mlir::ShapedType>(tensor.getType()).getRank();
}
inline mlir::Type elementTypeOf(mlir::Value tensor) {
  return mlir::getElementTypeOrSelf(tensor);
}
inline bool isFloat(mlir::Value tensor) {
  return llvm::isa<mlir::FloatType>(elementTypeOf(tensor));
}
inline int64_t product(llvm::ArrayRef<int64_t> sizes) {
  return mlir::ShapedType::getNumElements(sizes);
}
/// The axes from `first` up to, but without, `end`.
inline Sizes axisRange(int64_t first, int64_t end) {
  return llvm::to_vector(llvm::seq(first, end));
}

} // namespace tenon::importer
