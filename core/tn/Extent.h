// The size of a dimension, which may be known only at run time.
#pragma once

#include <mlir/IR/AffineExpr.h>

#include <optional>

namespace tenon::tn {

/// A number, or a polynomial in the model's symbols (and floored quotients of such) with an upper
/// bound. Arithmetic keeps expressions in one normal form, so equal polynomials compare equal. The
/// bounds that it gives hold if the operands are not negative.
class Extent {
public:
  Extent(int64_t size = 0) : bound_(size) {}
  /// A constant `expression` is its own bound.
  Extent(mlir::AffineExpr expression, int64_t bound);

  bool isStatic() const { return !expression_; }
  /// The room that the dimension has in memory. If it is static, that is its size.
  int64_t bound() const { return bound_; }
  mlir::AffineExpr expression(mlir::MLIRContext *context) const;

  /// `divisor` must be positive.
  Extent floorDiv(int64_t divisor) const;
  Extent ceilDiv(int64_t divisor) const { return (*this + (divisor - 1)).floorDiv(divisor); }
  /// The quotient, if the polynomials divide. Its bound is this one's.
  std::optional<Extent> exactDiv(Extent divisor) const;

  friend Extent operator+(Extent lhs, Extent rhs);
  friend Extent operator-(Extent lhs, Extent rhs);
  friend Extent operator*(Extent lhs, Extent rhs);
  /// Whether both the sizes and the room for them are sure to be the same.
  friend bool operator==(const Extent &, const Extent &) = default;

  /// "384", or "..512".
  friend llvm::raw_ostream &operator<<(llvm::raw_ostream &stream, Extent extent);

private:
  mlir::AffineExpr expression_;
  int64_t bound_;
};

} // namespace tenon::tn
