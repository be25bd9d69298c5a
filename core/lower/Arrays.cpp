#include "core/lower/Arrays.h"

#include "core/lower/VectorArithmetic.h"
#include "core/schedule/Workgroup.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;
using namespace mlir::arith;

namespace tenon {
namespace {

using OpsBuilder = ImplicitLocOpBuilder;

constexpr unsigned kWordBits = 8 * kWordBytes;

/// Adjacent elements of an array.
class Run {
public:
  Run(OpsBuilder &builder, const Array &array, Value position, int64_t width, bool isAligned)
      : builder_(builder), array_(array), position_(position), width_(width), isAligned_(isAligned),
        registerType_(VectorType::get(width, registerTypeOf(array.element))) {}

  Value load() {
    if (!array_.address)
      return fromStorage(builder_, loadAt(0), array_.element);
    Value bits = resize(loadAt(*array_.address), bitCount());
    if (bitCount() > kWordBits) {
      const Value high = resize(loadAt(*array_.address + array_.count), bitCount());
      bits = OrIOp::create(builder_, bits, ShLIOp::create(builder_, high, wordShift()));
    }
    return builder_.createOrFold<BitcastOp>(registerType_, bits);
  }

  void store(Value vector) {
    if (!array_.address)
      return storeAt(toStorage(builder_, vector, array_.element), 0);
    const Value bits = builder_.createOrFold<BitcastOp>(integers(bitCount()), vector);
    storeAt(resize(bits, kWordBits), *array_.address);
    if (bitCount() > kWordBits)
      storeAt(resize(ShRUIOp::create(builder_, bits, wordShift()), kWordBits),
              *array_.address + array_.count);
  }

private:
  unsigned bitCount() const { return registerType_.getElementTypeBitWidth(); }
  VectorType integers(unsigned bits) { return registerType_.clone(builder_.getIntegerType(bits)); }
  Value wordShift() { return splatVector(builder_, builder_.getI64IntegerAttr(kWordBits), width_); }

  Value resize(Value vector, unsigned bits) {
    const unsigned from = cast<VectorType>(vector.getType()).getElementTypeBitWidth();
    if (from == bits)
      return vector;
    if (from < bits)
      return ExtUIOp::create(builder_, integers(bits), vector);
    if (bits > 1)
      return TruncIOp::create(builder_, integers(bits), vector);
    const Value zero = splatVector(builder_, builder_.getI32IntegerAttr(0), width_);
    return CmpIOp::create(builder_, CmpIPredicate::ne, vector, zero);
  }

  VectorType storedType() {
    return registerType_.clone(cast<MemRefType>(array_.buffer.getType()).getElementType());
  }

  Value positionAt(int64_t offset) {
    return builder_.createOrFold<AddIOp>(position_, ConstantIndexOp::create(builder_, offset));
  }

  llvm::MaybeAlign alignmentAt(int64_t offset) {
    if (!isAligned_ || width_ == 1 || offset % width_ != 0)
      return std::nullopt;
    return llvm::Align(width_ * storedType().getElementTypeBitWidth() / 8);
  }

  Value loadAt(int64_t offset) {
    return vector::LoadOp::create(builder_, storedType(), array_.buffer,
                                  ValueRange(positionAt(offset)), /*nontemporal=*/false,
                                  alignmentAt(offset));
  }

  void storeAt(Value vector, int64_t offset) {
    vector::StoreOp::create(builder_, vector, array_.buffer, ValueRange(positionAt(offset)),
                            /*nontemporal=*/false, alignmentAt(offset));
  }

  OpsBuilder &builder_;
  const Array &array_;
  Value position_;
  int64_t width_;
  bool isAligned_;
  VectorType registerType_;
};

} // namespace

Value loadVector(OpsBuilder &builder, const Array &array, const Place &place) {
  auto loadOne = [&](Value position) { return Run(builder, array, position, 1, false).load(); };
  if (place.positions.size() > 1)
    return joinLanes(builder, llvm::map_to_vector(place.positions, loadOne));
  if (place.isRepeated)
    return joinLanes(builder, SmallVector<Value>(place.width, loadOne(place.positions.front())));
  return Run(builder, array, place.positions.front(), place.width, place.isAligned).load();
}

void storeVector(OpsBuilder &builder, Value vector, const Array &array, const Place &place) {
  if (place.positions.size() == 1)
    return Run(builder, array, place.positions.front(), place.width, place.isAligned).store(vector);
  for (auto [lane, position] : llvm::enumerate(place.positions))
    Run(builder, array, position, 1, false).store(laneOf(builder, vector, lane));
}

Value laneOf(OpsBuilder &builder, Value vector, int64_t lane) {
  const Value scalar = vector::ExtractOp::create(builder, vector, lane);
  return vector::BroadcastOp::create(builder, VectorType::get(1, scalar.getType()), scalar);
}

Value joinLanes(OpsBuilder &builder, ValueRange lanes) {
  if (lanes.size() == 1)
    return lanes.front();
  auto scalarOf = [&](Value lane) -> Value { return vector::ExtractOp::create(builder, lane, 0); };
  const auto type = VectorType::get(std::ssize(lanes), getElementTypeOrSelf(lanes.front()));
  if (llvm::all_equal(lanes))
    return vector::BroadcastOp::create(builder, type, scalarOf(lanes.front()));
  return vector::FromElementsOp::create(builder, type, llvm::map_to_vector(lanes, scalarOf));
}

} // namespace tenon
