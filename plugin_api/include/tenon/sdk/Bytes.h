// Executables and weights as arrays of plain records.
#pragma once

#include <tenon/sdk/Error.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace tenon::sdk {

using Bytes = std::vector<std::uint8_t>;

/// Bytes that someone else owns.
struct ByteView {
  const void *data = nullptr;
  std::size_t size = 0;
};

/// A record must have no padding, which would make equal kernels differ.
template <typename Record>
Bytes toBytes(const std::vector<Record> &records) {
  static_assert(std::has_unique_object_representations_v<Record> ||
                    std::is_floating_point_v<Record>,
                "the record has padding, or a float, which should be stored as its bits");
  const auto *first = reinterpret_cast<const std::uint8_t *>(records.data());
  return {first, first + records.size() * sizeof(Record)};
}

/// Throws unless there is a whole number of records.
template <typename Record>
std::vector<Record> fromBytes(ByteView bytes) {
  static_assert(std::is_trivially_copyable_v<Record>);
  if (bytes.size % sizeof(Record) != 0)
    throw Error(TENON_ERROR_INVALID_ARGUMENT, std::to_string(bytes.size) +
                                                  " bytes are not records of " +
                                                  std::to_string(sizeof(Record)));
  std::vector<Record> records(bytes.size / sizeof(Record));
  std::copy_n(static_cast<const std::uint8_t *>(bytes.data), bytes.size,
              reinterpret_cast<std::uint8_t *>(records.data()));
  return records;
}

/// The bytes of one element.
constexpr std::int64_t sizeOf(TenonElementType element) {
  switch (element) {
  case TENON_TYPE_I64:
  case TENON_TYPE_U64:
  case TENON_TYPE_F64:
    return 8;
  case TENON_TYPE_I32:
  case TENON_TYPE_U32:
  case TENON_TYPE_F32:
    return 4;
  case TENON_TYPE_I16:
  case TENON_TYPE_U16:
  case TENON_TYPE_F16:
  case TENON_TYPE_BF16:
    return 2;
  default:
    return 1;
  }
}

} // namespace tenon::sdk
