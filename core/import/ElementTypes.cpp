#include "core/import/ElementTypes.h"

#include "core/target/Types.h"
#include "hal/Tensor.h"

#include <llvm/Support/InterleavedRange.h>

#include <array>

using namespace mlir;

namespace tenon::importer {
namespace {

struct DataType {
  TenonElementType element;
  /// Only for the types that Tenon does not have.
  const char *name = nullptr;
};

/// Indexed by `TensorProto.DataType`.
constexpr auto kDataTypes = std::to_array<DataType>({
    {TENON_TYPE_UNKNOWN, "undefined"},
    {TENON_TYPE_F32},
    {TENON_TYPE_U8},
    {TENON_TYPE_I8},
    {TENON_TYPE_U16},
    {TENON_TYPE_I16},
    {TENON_TYPE_I32},
    {TENON_TYPE_I64},
    {TENON_TYPE_UNKNOWN, "string"},
    {TENON_TYPE_BOOL},
    {TENON_TYPE_F16},
    {TENON_TYPE_F64},
    {TENON_TYPE_U32},
    {TENON_TYPE_U64},
    {TENON_TYPE_UNKNOWN, "complex64"},
    {TENON_TYPE_UNKNOWN, "complex128"},
    {TENON_TYPE_BF16},
    {TENON_TYPE_F8E4M3FN},
    {TENON_TYPE_F8E4M3FNUZ},
    {TENON_TYPE_F8E5M2},
    {TENON_TYPE_F8E5M2FNUZ},
    {TENON_TYPE_U4},
    {TENON_TYPE_I4},
    {TENON_TYPE_F4E2M1},
    {TENON_TYPE_F8E8M0},
    {TENON_TYPE_U2},
    {TENON_TYPE_I2},
});

constexpr int64_t kMostElements = int64_t{1} << 40;
constexpr size_t kMostAxes = 64;

bool isListed(int64_t dataType) {
  return dataType >= 0 && dataType < std::ssize(kDataTypes);
}

} // namespace

TenonElementType elementOf(int64_t dataType) {
  return isListed(dataType) ? kDataTypes[dataType].element : TenonElementType{TENON_TYPE_UNKNOWN};
}

std::string describeDataType(int64_t dataType) {
  if (!isListed(dataType))
    return "number " + std::to_string(dataType);
  auto [element, name] = kDataTypes[dataType];
  return std::string(name ? name : hal::elementName(element));
}

std::string describe(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return describe(tensor.getElementType()) + "[" + describe(tn::extentsOf(tensor)) + "]";
  return std::string(hal::elementName(toElementType(type)));
}

std::string describe(const Shape &shape) {
  return shape.empty() ? "scalar" : llvm::interleaved(shape, "x").str();
}

bool isReasonable(ArrayRef<int64_t> shape) {
  if (shape.size() > kMostAxes)
    return false;
  int64_t room = kMostElements;
  for (int64_t size : shape) {
    if (size < 0 || size > room)
      return false;
    room /= std::max<int64_t>(size, 1);
  }
  return true;
}

} // namespace tenon::importer
