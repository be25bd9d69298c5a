#include "tools/tenon/Npy.h"

#include "tools/tenon/Untrusted.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

namespace tenon::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionSize = 2;

struct TypeCode {
  std::string_view code;
  TenonElementType element;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", TENON_TYPE_BOOL},
    {"i1", TENON_TYPE_I8},
    {"i2", TENON_TYPE_I16},
    {"i4", TENON_TYPE_I32},
    {"i8", TENON_TYPE_I64},
    {"u1", TENON_TYPE_U8},
    {"u2", TENON_TYPE_U16},
    {"u4", TENON_TYPE_U32},
    {"u8", TENON_TYPE_U64},
    {"f2", TENON_TYPE_F16},
    {"f4", TENON_TYPE_F32},
    {"f8", TENON_TYPE_F64},
});

struct Header {
  hal::TensorType type;
  bool bigEndian = false;
  bool fortranOrder = false;
};

std::string_view trim(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

/// Removes the header, a Python dictionary, from the front of `bytes`.
hal::Result<std::string_view> takeDictionary(std::string_view &bytes) {
  if (!bytes.starts_with(kMagic))
    return hal::fail("it is not a NumPy .npy file");
  bytes.remove_prefix(kMagic.size());
  uint32_t length = 0;
  if (bytes.size() < kVersionSize + sizeof length)
    return hal::fail("its header is truncated");
  int version = static_cast<unsigned char>(bytes.front());
  if (version < 1 || version > 3)
    return hal::fail("it has .npy format version {}, and only 1 to 3 are known", version);

  size_t lengthSize = version == 1 ? 2 : 4;
  std::memcpy(&length, bytes.data() + kVersionSize, lengthSize);
  bytes.remove_prefix(kVersionSize + lengthSize);
  if (bytes.size() < length)
    return hal::fail("its header is truncated");
  std::string_view dictionary = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return dictionary;
}

/// The value of `key`, up to the first of `terminators`.
hal::Result<std::string_view> lookUp(std::string_view dictionary, std::string_view key,
                                     std::string_view terminators) {
  size_t colon = dictionary.find(':', dictionary.find(key));
  size_t end = dictionary.find_first_of(terminators, colon);
  if (end == std::string_view::npos)
    return hal::fail("its header has no '{}'", key);
  return trim(dictionary.substr(colon + 1, end - colon - 1), " '\"(");
}

hal::Result<Header> parseHeader(std::string_view dictionary) {
  TENON_TRY_ASSIGN(std::string_view descriptor, lookUp(dictionary, "descr", ",}"));
  TENON_TRY_ASSIGN(std::string_view fortranOrder, lookUp(dictionary, "fortran_order", ",}"));
  TENON_TRY_ASSIGN(std::string_view dimensions, lookUp(dictionary, "shape", ")"));

  const auto *known = std::ranges::find(kTypeCodes, trim(descriptor, "<>|="), &TypeCode::code);
  if (known == kTypeCodes.end())
    return hal::fail("its NumPy type {} is not a bool, an integer or a float of up to 64 bits",
                     descriptor);

  std::string sizes(trim(dimensions, ", "));
  std::erase(sizes, ' ');
  std::optional<hal::Shape> shape = parseShape(sizes, ',');
  if (!shape)
    return hal::fail("its header has the malformed shape ({})", dimensions);
  TENON_TRY_ASSIGN(hal::TensorType type, hal::checkedType(known->element, *shape));
  return Header{type, descriptor.starts_with('>'), fortranOrder == "True"};
}

/// The position in a column-major array of the element at `index` in a row-major one.
int64_t columnMajorIndex(const hal::Shape &shape, int64_t index) {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position = position * shape[axis] + index % shape[axis];
  return position;
}

void makeRowMajor(hal::Tensor &tensor) {
  std::vector<std::byte> columnMajor = tensor.data;
  size_t size = hal::elementSize(tensor.type.element);
  for (int64_t index = 0, count = tensor.type.elementCount(); index < count; ++index)
    std::memcpy(&tensor.data[index * size],
                &columnMajor[columnMajorIndex(tensor.type.shape, index) * size], size);
}

void swapByteOrder(hal::Tensor &tensor) {
  size_t size = hal::elementSize(tensor.type.element);
  for (auto element = tensor.data.begin(); element != tensor.data.end(); element += size)
    std::reverse(element, element + size);
}

} // namespace

hal::Result<hal::Tensor> decodeNpy(std::string_view bytes) {
  TENON_TRY_ASSIGN(std::string_view dictionary, takeDictionary(bytes));
  TENON_TRY_ASSIGN(Header header, parseHeader(dictionary));
  std::span data = std::as_bytes(std::span(bytes));
  TENON_TRY_ASSIGN(hal::Tensor tensor, checkedTensor(header.type, {data.begin(), data.end()}));
  if (header.bigEndian)
    swapByteOrder(tensor);
  if (header.fortranOrder)
    makeRowMajor(tensor);
  return tensor;
}

hal::Result<std::string> encodeNpy(const hal::Tensor &tensor) {
  const hal::TensorType &type = tensor.type;
  const auto *known = std::ranges::find(kTypeCodes, type.element, &TypeCode::element);
  if (known == kTypeCodes.end())
    return hal::fail("NumPy has no {}; use --output-format pb", hal::elementName(type.element));

  std::string dictionary =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", known->code,
                  fmt::join(type.shape, ", "), type.shape.size() == 1 ? "," : "");
  // Spaces and a newline end the header, so that the data is aligned.
  constexpr size_t kAlignment = 64;
  size_t unpadded = kMagic.size() + kVersionSize + sizeof(uint16_t) + dictionary.size() + 1;
  dictionary.append(-unpadded % kAlignment, ' ') += '\n';

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(dictionary.size()), static_cast<char>(dictionary.size() >> 8)};
  bytes += dictionary;
  bytes.append(reinterpret_cast<const char *>(tensor.data.data()), tensor.data.size());
  return bytes;
}

} // namespace tenon::cli
