#include "core/import/Weights.h"

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"
#include "hal/Packing.h"
#include "hal/Tensor.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>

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

bool isUnder(const fs::path &file, const fs::path &folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Whether links lead from `file` to somewhere in the folder of `model`. A download cache links the
/// model and its data to one store, so the folder where the model really lies counts too.
bool staysWithModel(const fs::path &file, const fs::path &model) {
  std::error_code error;
  fs::path target = fs::canonical(file, error);
  return isUnder(target, fs::canonical(model.parent_path() / ".", error)) ||
         isUnder(target, fs::canonical(model, error).parent_path());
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
        bits_(hal::elementBits(elementOf(tensor.data_type()))),
        size_(bits_ < 8 ? hal::packedSize(type.getNumElements(), bits_) : tn::tensorBytes(type)),
        location_(location) {}

  FailureOr<AsmResourceBlob> read(const fs::path &model);

private:
  FailureOr<AsmResourceBlob> takeRaw();
  FailureOr<AsmResourceBlob> readTyped();
  template <typename Field>
  FailureOr<AsmResourceBlob> readField(const Field &values);
  FailureOr<ExternalData> locateExternal();
  FailureOr<AsmResourceBlob> mapExternal(const fs::path &model);
  LogicalResult checkLength(uint64_t given, uint64_t needed, StringRef unit);

  onnx::TensorProto &tensor_;
  RankedTensorType type_;
  size_t width_;
  unsigned bits_;
  /// In the file, where narrow elements are packed.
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
  if (failed(checkLength(values.size(), size_ / width_, "elements")))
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

FailureOr<AsmResourceBlob> TensorReader::mapExternal(const fs::path &model) {
  FailureOr<ExternalData> external = locateExternal();
  if (failed(external) || failed(checkLength(external->length.value_or(size_), size_, "bytes")))
    return failure();
  std::string path = model.parent_path() / external->file;
  auto unreadable = [&](std::error_code error) {
    return refuse(location_, "cannot read '{0}', the external data of tensor '{1}': {2}", path,
                  tensor_.name(), error.message());
  };

  std::error_code error;
  uint64_t fileSize = fs::file_size(path, error);
  if (error)
    return unreadable(error);
  if (!staysWithModel(path, model))
    return refuse(
        location_,
        "the external data of tensor '{0}' is at '{1}', which is a link to a file outside "
        "the model's folder",
        tensor_.name(), external->file);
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

FailureOr<AsmResourceBlob> TensorReader::read(const fs::path &model) {
  FailureOr<AsmResourceBlob> blob = tensor_.data_location() == onnx::TensorProto::EXTERNAL
                                        ? mapExternal(model)
                                    : tensor_.has_raw_data() ? takeRaw()
                                                             : readTyped();
  if (failed(blob) || bits_ >= 8)
    return blob;
  AsmResourceBlob elements = HeapAsmResourceBlob::allocate(type_.getNumElements(), width_);
  hal::unpackElements(
      std::as_bytes(std::span(blob->getData())), bits_,
      std::as_writable_bytes(std::span(elements.getMutableData().data(), type_.getNumElements())));
  return elements;
}

} // namespace

FailureOr<ElementsAttr> takeTensor(onnx::TensorProto &tensor, const fs::path &model,
                                   Location location) {
  Type elementType = toMlirType(location.getContext(), elementOf(tensor.data_type()));
  if (!elementType)
    return refuse(location, "tensor '{0}' has the unsupported element type {1}", tensor.name(),
                  describeDataType(tensor.data_type()));
  SmallVector<int64_t> shape(tensor.dims().begin(), tensor.dims().end());
  if (!isReasonable(shape))
    return refuse(location, "tensor '{0}' has the shape {1}, which is negative or too large",
                  tensor.name(), describe(shape));

  auto type = RankedTensorType::get(shape, elementType);
  FailureOr<AsmResourceBlob> blob = TensorReader(tensor, type, location).read(model);
  if (failed(blob))
    return failure();
  auto isBit = [](char byte) { return byte == 0 || byte == 1; };
  if (elementType.isInteger(1) && !llvm::all_of(blob->getData(), isBit))
    return refuse(location, "tensor '{0}' has a boolean that is neither 0 nor 1", tensor.name());
  return tn::constantValue(type, std::move(*blob));
}

} // namespace tenon::importer
