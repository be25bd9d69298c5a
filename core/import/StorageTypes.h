// Floats of 8 and 4 bits and integers of 4 and 2 bits, in which tensors are only stored. Their
// conversions are made of ordinary primitives on ui8 codes, so that every target has them.
#pragma once

#include "core/import/Builder.h"

namespace tenon::importer {

/// Whether the converter of `op` may be given a storage type, in an input or an attribute.
bool takesStorageTypes(llvm::StringRef op);

/// `x` as `type`, which must be of its size.
mlir::Value bitcast(Builder &b, mlir::Value x, mlir::Type type);

/// The type that `decode` gives for `type`: i8, ui8 or f32 for a storage type, or else `type`.
mlir::Type decodedType(mlir::Type type);

/// The numbers that `x` stands for. A null `x`, or one of another type, comes back as it is.
mlir::Value decode(Builder &b, mlir::Value x);

/// How numbers become floats of a storage type.
struct Encoding {
  /// Whether a number out of range gives the nearest finite one, and not an infinity or NaN.
  bool saturates = true;
  /// "up", "down" or "nearest", for float8e8m0. The other types take halves to even.
  llvm::StringRef rounding = "up";
};

/// `x` as the storage type `type`. An integer type takes the low bits of the nearest integer.
mlir::Value encode(Builder &b, mlir::Value x, mlir::Type type, Encoding encoding = {});

} // namespace tenon::importer
