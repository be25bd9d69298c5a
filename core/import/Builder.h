// Builds `tn` ops the way ONNX describes them: with broadcasting, negative axes and plain numbers.
#pragma once

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"
#include "core/tn/Ops.h"

#include <mlir/IR/TypeUtilities.h>

namespace tenon::importer {

using Sizes = llvm::SmallVector<int64_t>;

inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value tensor) {
  return llvm::cast<mlir::ShapedType>(tensor.getType()).getShape();
}
inline int64_t rankOf(mlir::Value tensor) {
  return std::ssize(shapeOf(tensor));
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

/// An operand of `Builder::map`: a tensor, or a number that takes the other operands' type.
struct Operand {
  Operand(mlir::Value tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}

  mlir::Value tensor;
  double number = 0;
};

/// Every method checks its arguments. The first failure is reported and remembered, and a method
/// that fails still returns some tensor. So a converter need not check each step, but must not
/// rely on the shape of what it built.
class Builder {
public:
  /// Appends to `body`.
  Builder(mlir::Block &body, mlir::Location location);

  mlir::OpBuilder &ops() { return ops_; }
  mlir::Location location() const { return location_; }
  void setLocation(mlir::Location location) { location_ = location; }

  bool hasFailed() const { return hasFailed_; }
  /// Notes a failure that was reported elsewhere.
  void markFailed() { hasFailed_ = true; }
  template <typename... Arguments>
  mlir::LogicalResult refuse(const char *format, Arguments &&...arguments) {
    if (std::exchange(hasFailed_, true))
      return mlir::failure();
    return importer::refuse(location_, format, std::forward<Arguments>(arguments)...);
  }

  /// Whether `value` is computed from an argument of the body.
  bool dependsOnInputs(mlir::Value value) const;

  /// Builds and checks an op whose result type is inferred.
  template <typename Op, typename... Arguments>
  mlir::Value infer(Arguments &&...arguments) {
    // MLIR's own inferring builders abort on bad operands, so the type is filled in afterwards.
    return finishInferred(
        Op::create(ops_, location_, ops_.getNoneType(), std::forward<Arguments>(arguments)...));
  }

  /// Checks an op that was built through `ops()`, and gives its result.
  mlir::Value finish(mlir::Operation *op);

  mlir::Value constant(mlir::ElementsAttr value);
  mlir::Value integers(llvm::ArrayRef<int64_t> values);
  /// `values` as a list of floats of `type`.
  mlir::Value reals(mlir::Type type, llvm::ArrayRef<double> values);
  /// `number` as an element of `type`. An integer type must hold it without rounding.
  mlir::TypedAttr element(mlir::Type type, double number);
  mlir::Value scalar(mlir::Type type, double number);
  /// The int64 tensor of `shape` whose elements are their index along `axis`.
  mlir::Value iota(llvm::ArrayRef<int64_t> shape, int64_t axis);

  /// Broadcasts the operands against each other, as NumPy does.
  mlir::Value map(tn::MapKind kind, llvm::ArrayRef<Operand> operands);
  mlir::Value clamp(mlir::Value x, double least, double most);
  mlir::Value cast(mlir::Value x, mlir::Type elementType);
  /// Casts f16 and bf16 to f32, in which long sums neither stall nor overflow.
  mlir::Value widen(mlir::Value x);

  Sizes commonShape(llvm::ArrayRef<int64_t> first, llvm::ArrayRef<int64_t> second);
  /// Aligns the last axis of `x` with the last of `shape`.
  mlir::Value broadcastTo(mlir::Value x, llvm::ArrayRef<int64_t> shape);
  /// Aligns the axes of `x` with `axes` of `shape`.
  mlir::Value spread(mlir::Value x, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> axes);
  /// Repeats `reduced` along the `axes` of `like` that a reduction dropped.
  mlir::Value restore(mlir::Value reduced, mlir::Value like, llvm::ArrayRef<int64_t> axes);
  mlir::Value reshape(mlir::Value x, llvm::ArrayRef<int64_t> shape);
  mlir::Value transpose(mlir::Value x, llvm::ArrayRef<int64_t> permutation);
  /// `count` elements along `axis`, which must be an axis of `x`.
  mlir::Value slice(mlir::Value x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
  mlir::Value pad(mlir::Value x, llvm::ArrayRef<int64_t> low, llvm::ArrayRef<int64_t> high,
                  mlir::TypedAttr value);
  mlir::Value reduce(tn::ReduceKind kind, mlir::Value x, llvm::ArrayRef<int64_t> axes);
  /// `axes` must be axes of `x`.
  mlir::Value mean(mlir::Value x, llvm::ArrayRef<int64_t> axes);

  /// A `tn.composite` whose decomposition `build` makes from stand-ins for `inputs`.
  mlir::Value composite(llvm::StringRef name, mlir::ValueRange inputs,
                        llvm::ArrayRef<mlir::NamedAttribute> parameters,
                        llvm::function_ref<mlir::Value(mlir::ValueRange)> build);

private:
  /// Builds and checks an op with the given result.
  template <typename Op, typename... Arguments>
  mlir::Value create(llvm::ArrayRef<int64_t> shape, mlir::Type elementType,
                     Arguments &&...arguments);
  mlir::Value finishInferred(mlir::Operation *op);
  bool checkSize(llvm::ArrayRef<int64_t> shape);

  mlir::OpBuilder ops_;
  mlir::Location location_;
  bool hasFailed_ = false;
  llvm::DenseSet<mlir::Value> computedFromInputs_;
};

} // namespace tenon::importer
