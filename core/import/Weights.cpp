#include "core/import/Weights.h"

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/IR/Builders.h>

#include <array>
#include <bit>
#include <cstring>

using namespace mlir;

namespace tenon::importer {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX data is used in place");

/// Views `bytes`, and keeps their `owner` for as long.
template <typename Owner>
AsmResourceBlob adopt(StringRef bytes, std::unique_ptr<Owner> owner, size_t width) {
  ArrayRef<char> data(bytes.data(), bytes.size());
  if (!llvm::isAddrAligned(llvm::Align(width), data.data()))
    return HeapAsmResourceBlob::allocateAndCopyWithAlign(data, width);
  return UnmanagedAsmResourceBlob::allocateWithAlign(
      data, width,
      [owner = std::move(owner)](void * /*data*/, size_t /*size*/, size_t /*alignment*/) {});
}

struct ExternalData {
  std::string file;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

class TensorReader {
public:
  TensorReader(onnx::TensorProto &tensor, RankedTensorType type, Location location)
      : tensor_(tensor), type_(type), width_(tn::elementBytes(type.getElementType())),
        size_(tn::tensorBytes(type)), location_(location) {}

  FailureOr<AsmResourceBlob> read(const fs::path &folder) {
    if (tensor_.data_location() == onnx::TensorProto::EXTERNAL)
      return mapExternal(folder);
    return tensor_.has_raw_data() ? takeRaw() : readTyped();
  }

private:
  FailureOr<AsmResourceBlob> takeRaw();
  FailureOr<AsmResourceBlob> readTyped();
  template <typename Field>
  FailureOr<AsmResourceBlob> readField(const Field &values);
  FailureOr<ExternalData> locateExternal();
  FailureOr<AsmResourceBlob> mapExternal(const fs::path &folder);
  LogicalResult checkLength(uint64_t given, uint64_t needed, StringRef unit);

  onnx::TensorProto &tensor_;
  RankedTensorType type_;
  size_t width_;
  uint64_t size_;
  Location location_;
};

LogicalResult TensorReader::checkLength(uint64_t given, uint64_t needed, StringRef unit) {
  if (given == needed)
    return success();
  return refuse(location_, "tensor '{0}' has {1} {2} of data, but {3} needs {4}", tensor_.name(),
                given, unit, describe(type_), needed);
}

FailureOr<AsmResourceBlob> TensorReader::takeRaw() {
  std::unique_ptr<std::string> raw(tensor_.release_raw_data());
  StringRef bytes = *raw;
  if (failed(checkLength(bytes.size(), size_, "bytes")))
    return failure();
  return adopt(bytes, std::move(raw), width_);
}

/// A field of a wider type holds each element's bits in its low bytes.
template <typename Field>
FailureOr<AsmResourceBlob> TensorReader::readField(const Field &values) {
  if (failed(checkLength(values.size(), type_.getNumElements(), "elements")))
    return failure();
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(size_, width_);
  for (auto [index, value] : llvm::enumerate(values))
    std::memcpy(&blob.getMutableData()[index * width_], &value, width_);
  return blob;
}

FailureOr<AsmResourceBlob> TensorReader::readTyped() {
  switch (tensor_.data_type()) {
  case onnx::TensorProto::FLOAT:
    return readField(tensor_.float_data());
  case onnx::TensorProto::DOUBLE:
    return readField(tensor_.double_data());
  case onnx::TensorProto::INT64:
    return readField(tensor_.int64_data());
  case onnx::TensorProto::UINT32:
  case onnx::TensorProto::UINT64:
    return readField(tensor_.uint64_data());
  default:
    return readField(tensor_.int32_data());
  }
}

FailureOr<ExternalData> TensorReader::locateExternal() {
  ExternalData external;
  for (const onnx::StringStringEntryProto &entry : tensor_.external_data()) {
    if (entry.key() == "location")
      external.file = entry.value();
    if (entry.key() != "offset" && entry.key() != "length")
      continue;
    uint64_t &number = entry.key() == "offset" ? external.offset : external.length.emplace();
    if (!llvm::to_integer(entry.value(), number, 10))
      return refuse(location_, "the external data of tensor '{0}' has the invalid {1} '{2}'",
                    tensor_.name(), entry.key(), entry.value());
  }
  // The check is lexical, as download caches link a model's files to a store elsewhere.
  fs::path file = fs::path(external.file).lexically_normal();
  if (file.empty() || file.has_root_path() || *file.begin() == ".." ||
      external.file.find('\0') != std::string::npos)
    return refuse(location_,
                  "the external data of tensor '{0}' is at '{1}', which is not a file inside the "
                  "model's folder",
                  tensor_.name(), external.file);
  external.file = file;
  return external;
}

FailureOr<AsmResourceBlob> TensorReader::mapExternal(const fs::path &folder) {
  FailureOr<ExternalData> external = locateExternal();
  if (failed(external) || failed(checkLength(external->length.value_or(size_), size_, "bytes")))
    return failure();
  std::string path = folder / external->file;
  auto unreadable = [&](std::error_code error) {
    return refuse(location_, "cannot read '{0}', the external data of tensor '{1}': {2}", path,
                  tensor_.name(), error.message());
  };

  std::error_code error;
  uint64_t fileSize = fs::file_size(path, error);
  if (error)
    return unreadable(error);
  if (external->offset > fileSize || size_ > fileSize - external->offset)
    return refuse(location_,
                  "the external data file '{0}' is truncated: it has {1} bytes, and tensor '{2}' "
                  "needs {3} at offset {4}",
                  path, fileSize, tensor_.name(), size_, external->offset);
  // A mapping for each tensor lets a folded weight give its pages back.
  auto mapping = llvm::MemoryBuffer::getFileSlice(path, size_, external->offset);
  if (!mapping)
    return unreadable(mapping.getError());
  StringRef bytes = (*mapping)->getBuffer();
  return adopt(bytes, std::move(*mapping), width_);
}

FailureOr<SmallVector<int64_t>> readShape(const onnx::TensorProto &tensor, Location location) {
  SmallVector<int64_t> shape(tensor.dims().begin(), tensor.dims().end());
  if (!isReasonable(shape))
    return refuse(location, "tensor '{0}' has the shape {1}, which is negative or too large",
                  tensor.name(), describe(shape));
  return shape;
}

/// Numbers of `TensorProto.DataType` that are newer than the ONNX library.
enum StorageType : uint8_t {
  Float8E4M3FN = 17,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  UInt4,
  Int4
};

/// The low half of each byte comes first.
AsmResourceBlob unpackNibbles(ArrayRef<char> bytes, int64_t count, bool isSigned) {
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(count, 1);
  for (auto [index, element] : llvm::enumerate(blob.getMutableData())) {
    unsigned nibble = static_cast<uint8_t>(bytes[index / 2]) >> (index % 2 * 4) & 0xFU;
    element = static_cast<char>(isSigned ? llvm::SignExtend32<4>(nibble) : nibble);
  }
  return blob;
}

AsmResourceBlob widenToHalves(ArrayRef<char> bytes, int64_t dataType) {
  const std::array formats = {&APFloat::Float8E4M3FN(), &APFloat::Float8E4M3FNUZ(),
                              &APFloat::Float8E5M2(), &APFloat::Float8E5M2FNUZ()};
  std::array<uint16_t, 256> halves{};
  for (auto [bits, half] : llvm::enumerate(halves)) {
    APFloat number(*formats[dataType - Float8E4M3FN], APInt(8, bits));
    bool losesInfo = false;
    number.convert(APFloat::IEEEhalf(), APFloat::rmNearestTiesToEven, &losesInfo);
    half = number.bitcastToAPInt().getZExtValue();
  }
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(2 * bytes.size(), 2);
  for (auto [index, byte] : llvm::enumerate(bytes))
    std::memcpy(&blob.getMutableData()[2 * index], &halves[static_cast<uint8_t>(byte)], 2);
  return blob;
}

} // namespace

FailureOr<ElementsAttr> takeTensor(onnx::TensorProto &tensor, const fs::path &folder,
                                   Location location) {
  Type elementType = toMlirType(location.getContext(), elementOf(tensor.data_type()));
  if (!elementType)
    return refuse(location, "tensor '{0}' has the unsupported element type {1}", tensor.name(),
                  describeDataType(tensor.data_type()));
  FailureOr<SmallVector<int64_t>> shape = readShape(tensor, location);
  if (failed(shape))
    return failure();

  auto type = RankedTensorType::get(*shape, elementType);
  FailureOr<AsmResourceBlob> blob = TensorReader(tensor, type, location).read(folder);
  if (failed(blob))
    return failure();
  auto isBit = [](char byte) { return byte == 0 || byte == 1; };
  if (elementType.isInteger(1) && !llvm::all_of(blob->getData(), isBit))
    return refuse(location, "tensor '{0}' has a boolean that is neither 0 nor 1", tensor.name());
  return tn::constantValue(type, std::move(*blob));
}

bool isStorageType(int64_t dataType) {
  return dataType >= Float8E4M3FN && dataType <= Int4;
}

FailureOr<ElementsAttr> takeStoredTensor(onnx::TensorProto &tensor, const fs::path &folder,
                                         Location location) {
  FailureOr<SmallVector<int64_t>> shape = readShape(tensor, location);
  if (failed(shape))
    return failure();
  mlir::Builder types(location.getContext());
  Type byte = types.getIntegerType(8, /*isSigned=*/false);
  int64_t count = ShapedType::getNumElements(*shape);
  bool isPacked = tensor.data_type() >= UInt4;
  auto stored = RankedTensorType::get(isPacked ? (count + 1) / 2 : count, byte);
  FailureOr<AsmResourceBlob> bytes = TensorReader(tensor, stored, location).read(folder);
  if (failed(bytes))
    return failure();

  if (!isPacked)
    return tn::constantValue(RankedTensorType::get(*shape, types.getF16Type()),
                             widenToHalves(bytes->getData(), tensor.data_type()));
  bool isSigned = tensor.data_type() == Int4;
  return tn::constantValue(RankedTensorType::get(*shape, isSigned ? types.getI8Type() : byte),
                           unpackNibbles(bytes->getData(), count, isSigned));
}

} // namespace tenon::importer
