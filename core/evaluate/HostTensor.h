// The evaluator's values.
#pragma once

#include <mlir/IR/AsmState.h>
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>

#include <memory>

namespace tenon {

/// A statically shaped tensor in host memory, laid out as `tn::constantBytes` describes. Copies
/// share their elements.
class HostTensor {
public:
  /// Allocates elements that hold no values yet.
  explicit HostTensor(mlir::RankedTensorType type);
  /// Copies `bytes`, which must be of the tensor's size.
  HostTensor(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes);
  /// Reads a constant in place. It must outlive the tensor, and must not be written.
  explicit HostTensor(mlir::ElementsAttr constant);

  mlir::RankedTensorType type() const { return type_; }
  llvm::ArrayRef<int64_t> shape() const { return type_.getShape(); }
  int64_t size() const { return type_.getNumElements(); }
  llvm::ArrayRef<char> bytes() const { return blob_->getData(); }
  llvm::MutableArrayRef<char> mutableBytes() { return blob_->getMutableData(); }

  /// Access by row-major index, converting as `tn.map "cast"` does. T is double, int64_t or
  /// uint64_t, one of which holds any element exactly.
  template <typename T>
  void read(int64_t first, llvm::MutableArrayRef<T> values) const;
  template <typename T>
  void write(int64_t first, llvm::ArrayRef<T> values);

  template <typename T>
  T get(int64_t index) const {
    T value{};
    read<T>(index, value);
    return value;
  }
  template <typename T>
  void set(int64_t index, T value) {
    write<T>(index, value);
  }
  template <typename T>
  llvm::SmallVector<T> values() const {
    llvm::SmallVector<T> all(size());
    read<T>(0, all);
    return all;
  }

  /// The value for a `tn.constant`, which shares the elements.
  mlir::ElementsAttr toAttribute() const;

private:
  enum class Storage : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

  HostTensor(mlir::RankedTensorType type, mlir::AsmResourceBlob blob);
  static Storage storageOf(mlir::Type elementType);
  /// Calls `visitor` with a value of the C++ type in which elements are stored.
  template <typename Visitor>
  auto visitStorage(Visitor visitor) const;

  mlir::RankedTensorType type_;
  Storage storage_;
  std::shared_ptr<mlir::AsmResourceBlob> blob_;
};

} // namespace tenon
