// Builds `tn` ops the way ONNX describes them: with broadcasting, negative axes and plain numbers.
#pragma once

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"
#include "core/tn/Ops.h"

namespace tenon::importer {

/// An operand of `Builder::map`: a tensor, or a number or size that takes the other operands' type.
struct Operand {
  Operand(mlir::Value tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}
  Operand(Extent size) : number(static_cast<double>(size.bound())), size(size) {}

  mlir::Value tensor;
  double number = 0;
  Extent size;
};

/// What a value is computed from. Each kind may also be computed from those before it.
enum class Origin : uint8_t {
  Constants,
  Extents,
  /// Inputs that are short lists, on whose values it makes sense to specialize a model.
  SmallInputs,
  Data
};

/// Every method checks its arguments. The first failure is reported and remembered, and a method
/// that fails still returns some tensor. So a converter need not check each step, but must not
/// rely on the shape of what it built.
///
/// Every method takes bounded tensors. What it cannot check about their sizes, the run will.
class Builder {
public:
  /// Appends to `body`.
  Builder(mlir::Block &body, mlir::Location location);

  mlir::OpBuilder &ops() { return ops_; }
  mlir::Location location() const { return location_; }
  void setLocation(mlir::Location location) { location_ = location; }
  /// Runs `build`, appending to `block`. That must lie where the builder is.
  void inBlock(mlir::Block &block, llvm::function_ref<void()> build);

  bool hasFailed() const { return hasFailed_; }
  /// Notes a failure that was reported elsewhere.
  void markFailed() { hasFailed_ = true; }
  /// For a caller that has discarded the block in which something failed.
  void clearFailure() { hasFailed_ = false; }
  template <typename... Arguments>
  mlir::LogicalResult refuse(const char *format, Arguments &&...arguments) {
    if (std::exchange(hasFailed_, true))
      return mlir::failure();
    return importer::refuse(location_, format, std::forward<Arguments>(arguments)...);
  }

  Origin originOf(mlir::Value value) const;

  /// Builds and checks an op whose result type is inferred.
  template <typename Op, typename... Arguments>
  mlir::Value infer(Arguments &&...arguments) {
    // MLIR's own inferring builders abort on bad operands, so the type is filled in afterwards.
    return finishInferred(
        Op::create(ops_, location_, ops_.getNoneType(), std::forward<Arguments>(arguments)...));
  }

  /// Checks an op that was built through `ops()`, and gives its first result if it has any.
  mlir::Value finish(mlir::Operation *op);

  mlir::Value constant(mlir::ElementsAttr value);
  mlir::Value integers(llvm::ArrayRef<int64_t> values);
  /// `values` as a list of floats of `type`.
  mlir::Value reals(mlir::Type type, llvm::ArrayRef<double> values);
  /// `number` as an element of `type`. An integer type must hold it without rounding.
  mlir::TypedAttr element(mlir::Type type, double number);
  mlir::Value scalar(mlir::Type type, double number);
  /// The int64 tensor of `shape` whose elements are their index along `axis`.
  mlir::Value iota(const Shape &shape, int64_t axis);

  /// Broadcasts the operands against each other, as NumPy does.
  mlir::Value map(tn::MapKind kind, llvm::ArrayRef<Operand> operands);
  mlir::Value isNaN(mlir::Value x);
  mlir::Value clamp(mlir::Value x, Operand least, Operand most);
  /// Adds `size` to the negative `indices`, which count from the end.
  mlir::Value fromStart(mlir::Value indices, Operand size);
  mlir::Value cast(mlir::Value x, mlir::Type elementType);
  /// Casts f16 and bf16 to f32, in which long sums neither stall nor overflow.
  mlir::Value widen(mlir::Value x);

  /// Of two bounded sizes that may both turn out to be 1, only one can be stretched.
  Shape commonShape(const Shape &first, const Shape &second);
  /// Aligns the last axis of `x` with the last of `shape`.
  mlir::Value broadcastTo(mlir::Value x, const Shape &shape);
  /// Aligns the axes of `x` with `axes` of `shape`.
  mlir::Value spread(mlir::Value x, const Shape &shape, llvm::ArrayRef<int64_t> axes);
  /// Repeats `reduced` along the `axes` of `like` that a reduction dropped.
  mlir::Value restore(mlir::Value reduced, mlir::Value like, llvm::ArrayRef<int64_t> axes);
  mlir::Value reduce(tn::ReduceKind kind, mlir::Value x, llvm::ArrayRef<int64_t> axes);
  /// `axes` must be axes of `x`.
  mlir::Value mean(mlir::Value x, llvm::ArrayRef<int64_t> axes);
  mlir::Value contract(mlir::Value lhs, mlir::Value rhs, llvm::ArrayRef<int64_t> lhsBatch,
                       llvm::ArrayRef<int64_t> rhsBatch, llvm::ArrayRef<int64_t> lhsSummed,
                       llvm::ArrayRef<int64_t> rhsSummed);

  /// A `tn.composite` whose decomposition `build` makes from stand-ins for `inputs`.
  mlir::Value composite(llvm::StringRef name, mlir::ValueRange inputs,
                        llvm::ArrayRef<mlir::NamedAttribute> parameters,
                        llvm::function_ref<mlir::Value(mlir::ValueRange)> build);

  // BuildViews.cpp. An `axis` must be an axis of the tensor.

  mlir::Value reshape(mlir::Value x, const Shape &shape);
  mlir::Value transpose(mlir::Value x, llvm::ArrayRef<int64_t> permutation);
  /// Moves the axis `from` so that it becomes the axis `to`.
  mlir::Value moveAxis(mlir::Value x, int64_t from, int64_t to);
  mlir::Value slice(mlir::Value x, int64_t axis, Extent start, Extent count, int64_t step = 1);
  /// The elements whose index along `axis` is `index`, without that axis.
  mlir::Value pick(mlir::Value x, int64_t axis, int64_t index);
  mlir::Value pad(mlir::Value x, const Shape &low, const Shape &high, mlir::TypedAttr value);
  mlir::Value concat(llvm::ArrayRef<mlir::Value> parts, int64_t axis);
  /// The positions along `axis` that put `x` in order, as `tn.sort` gives them.
  mlir::Value sort(mlir::Value x, int64_t axis, bool isDescending);
  /// A negative index counts from the end.
  mlir::Value gather(mlir::Value x, mlir::Value indices, int64_t axis);

  /// The storage of `x` under `shape`, whose bounds must hold as many elements.
  mlir::Value view(mlir::Value x, const Shape &shape);
  /// `x` under `shape` of its rank, with each element at the same indices. Where `x` has none, the
  /// elements are unspecified.
  mlir::Value conform(mlir::Value x, const Shape &shape);
  /// All the storage of `x`, as a static tensor.
  mlir::Value atBounds(mlir::Value x) { return view(x, shapeOf(x).bounds()); }
  /// Makes `axis` static, with `filler` past its extent.
  mlir::Value fillPastExtent(mlir::Value x, int64_t axis, Operand filler);

  // BuildExtents.cpp

  /// For ops that cannot do without the number: these refuse a bounded size.
  int64_t fixed(Extent size);
  Sizes fixed(const Shape &shape);
  Sizes sizesOf(mlir::Value x) { return fixed(shapeOf(x)); }

  /// A new symbol for the scalar integer `value`, which must lie from `least` to `most`.
  Extent bind(mlir::Value value, int64_t least, int64_t most);
  size_t symbolCount() const { return ranges_.size(); }
  /// An int64 scalar, and a list of such.
  mlir::Value valueOf(Extent size);
  mlir::Value valuesOf(const Shape &shape);

  /// These take expressions of any sign, and go by the ranges of their symbols.
  int64_t least(Extent size) const;
  int64_t most(Extent size) const;
  /// `size` with the closest bound that is known, or static if it has only one value.
  Extent tighten(Extent size) const;
  /// Nothing if that is known only at run time.
  std::optional<bool> isAtMost(Extent lhs, Extent rhs) const;
  Extent min(Extent lhs, Extent rhs);
  Extent max(Extent lhs, Extent rhs);
  /// Rounds down, and gives 0 for a divisor of 0. Neither may be negative.
  Extent divide(Extent dividend, Extent divisor);

  /// Each is false if the relation cannot hold, and otherwise makes sure that it does.
  bool requireAtMost(Extent lhs, Extent rhs);
  bool requireEqual(Extent lhs, Extent rhs);
  bool requireEqual(const Shape &lhs, const Shape &rhs);
  /// Fails the run unless the scalar `condition` holds.
  void check(mlir::Value condition, const llvm::Twine &message);

private:
  struct Range {
    int64_t least;
    int64_t most;
  };

  /// An operation on two sizes that is left to the run.
  using Relation = std::tuple<tn::MapKind, mlir::AffineExpr, mlir::AffineExpr>;

  /// Builds and checks an op with the given result.
  template <typename Op, typename... Arguments>
  mlir::Value create(const Shape &shape, mlir::Type elementType, Arguments &&...arguments) {
    auto type = tn::tensorOf(checkSize(shape) ? shape : Shape(), elementType);
    return finish(Op::create(ops_, location_, type, std::forward<Arguments>(arguments)...));
  }
  mlir::Value finishInferred(mlir::Operation *op);
  bool checkSize(const Shape &shape);

  mlir::Value rearrange(mlir::Value x, const Shape &shape);
  mlir::Value takeRun(mlir::Value x, int64_t axis, Extent start, Extent count, int64_t step = 1);
  mlir::Value selectBefore(Extent end, int64_t axis, mlir::Value before, Operand after);

  mlir::Value valueOf(mlir::AffineExpr expression);
  Range rangeOf(mlir::AffineExpr expression) const;
  Relation relationOf(tn::MapKind kind, Extent lhs, Extent rhs) const;
  Extent bindResult(tn::MapKind kind, Extent lhs, Extent rhs, Range range);
  void checkOnce(tn::MapKind kind, Extent lhs, Extent rhs, llvm::StringRef relation);

  mlir::OpBuilder ops_;
  mlir::Location location_;
  bool hasFailed_ = false;
  llvm::DenseMap<mlir::Value, Origin> origins_;
  /// By symbol.
  llvm::SmallVector<Range> ranges_;
  /// What has been bound or checked before the place where the builder is.
  llvm::DenseMap<Relation, Extent> relations_;
};

} // namespace tenon::importer
