// Which f32 tensors of a model can have a 16-bit type, judged by what computes and reads each.
#pragma once

#include "core/tn/Ops.h"

namespace tenon::graph {

/// What a tensor may hold, from the least demanding to the most.
enum class Content : uint8_t {
  /// A constant within the narrow type's range.
  Constant,
  /// A constant whose elements are all too small for it.
  Faint,
  /// An input, a statistic, or anything else that no product has shown to be an activation.
  Plain,
  /// What products, embedding tables and normalizations give, and ordinary arithmetic on that.
  Activation,
  /// An exponential, a square or the like, until a root, a logarithm or a division tames it.
  Power,
  /// A mask, a position, or anything else that holds numbers which the narrow type lacks.
  Wide,
};

/// What a tensor's readers ask of it, likewise.
enum class Demand : uint8_t {
  None,
  /// It leaves the model as f32, so rounding it would save nothing.
  Output,
  /// A small error in it would grow, as in an exponential or a comparison.
  Precise,
  /// Its smallest elements count as much as its largest, as in a logarithm, a root or a divisor.
  /// None may vanish, so a product must not round its factors for it.
  Relative,
  /// It becomes an integer or an angle, for which a product must not round them either.
  Exact,
};

/// Whether the roles extend into the body of `op`. Other composites compute in f32.
bool isTransparent(tn::CompositeOp op);

class FloatRoles {
public:
  FloatRoles(mlir::Block &model, mlir::FloatType narrow);

  /// A value made after the analysis is `Plain`.
  Content contentOf(mlir::Value value) const { return contents_.lookup_or(value, Content::Plain); }
  Demand demandOn(mlir::Value value) const { return demands_.lookup_or(value, Demand::None); }

  /// Whether all readers of `value` can do with its rounded elements.
  bool mayRound(mlir::Value value) const {
    return contentOf(value) == Content::Activation && demandOn(value) == Demand::None;
  }

private:
  void findContents(mlir::Block &block);
  void findContentsOfRegions(mlir::Operation *op);
  Content joined(mlir::ValueRange values) const;
  Content contentOfResult(mlir::Operation *op) const;
  Content contentOfConstant(tn::ConstantOp op) const;
  Content contentOfMap(tn::MapOp op) const;
  Content contentOfQuotient(mlir::Value x, mlir::Value y) const;
  Content contentOfScaled(mlir::Value x, double factor) const;

  void findDemands(mlir::Block &block);
  void findDemandsOfRegions(mlir::Operation *op);
  void raise(mlir::Value value, Demand demand);

  /// The narrow type's least normal magnitude, and its largest.
  double smallest_;
  double largest_;
  llvm::DenseMap<mlir::Value, Content> contents_;
  llvm::DenseMap<mlir::Value, Demand> demands_;
};

} // namespace tenon::graph
