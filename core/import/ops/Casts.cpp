// Ops that change a tensor's element type.
#include "core/import/Converters.h"
#include "core/import/StorageTypes.h"

using namespace mlir;

namespace tenon::importer {
namespace {

FailureOr<Type> readTarget(Node &node, Builder &b) {
  if (Type type = node.elementType("to"))
    return type;
  return b.refuse("the required attribute 'to' is missing");
}

Value castTo(Node &node, Builder &b, Type type) {
  Encoding encoding = {node.flag("saturate", true),
                       node.choice("round_mode", {"up", "down", "nearest"})};
  Value x = node.input(0);
  if (elementTypeOf(x) == type)
    return x;
  x = decode(b, x);
  return tn::isStorageType(type) ? encode(b, x, type, encoding) : b.cast(x, type);
}

Outputs convertCast(Node &node, Builder &b) {
  FailureOr<Type> type = readTarget(node, b);
  if (failed(type))
    return failure();
  return castTo(node, b, *type);
}

Outputs convertCastLike(Node &node, Builder &b) {
  return castTo(node, b, elementTypeOf(node.input(1)));
}

/// To ONNX, a boolean is a byte.
unsigned widthOf(Type type) {
  return type.isInteger(1) ? 8 : type.getIntOrFloatBitWidth();
}

Outputs convertBitCast(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<Type> type = readTarget(node, b);
  if (failed(type))
    return failure();
  if (widthOf(*type) != widthOf(elementTypeOf(x)))
    return b.refuse("{0} and {1} do not have the same number of bits", describe(elementTypeOf(x)),
                    describe(*type));
  Type byte = b.ops().getI8Type();
  if (elementTypeOf(x).isInteger(1))
    x = b.cast(x, byte);
  return type->isInteger(1) ? b.cast(bitcast(b, x, byte), *type) : bitcast(b, x, *type);
}

} // namespace

void addCasts(Converters &converters) {
  converters["BitCast"] = {1, convertBitCast};
  converters["Cast"] = {1, convertCast};
  converters["CastLike"] = {2, convertCastLike};
}

} // namespace tenon::importer
