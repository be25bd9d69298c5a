// Reading the ABI's size-tagged structs, whose writer may be older or newer than the reader.
#pragma once

#include <tenon/abi/base.h>
#include <tenon/sdk/Error.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

namespace tenon::sdk {

/// A zeroed struct with its `struct_size` set.
template <typename Struct>
Struct makeStruct() {
  Struct result{};
  result.struct_size = sizeof(Struct);
  return result;
}

/// Copies the first `size` bytes of a struct. The fields past them are zero.
template <typename Struct>
Struct readStruct(const Struct *source, size_t size) {
  Struct result{};
  std::memcpy(&result, source, std::min(size, sizeof(Struct)));
  result.struct_size = sizeof(Struct);
  return result;
}

/// A copy at full size: missing fields are zero, and unknown ones are dropped.
template <typename Struct>
Struct readStruct(const Struct *source) {
  return readStruct(source, source->struct_size);
}

namespace detail {
inline void requireElements(const void *first, size_t count, const std::string &what) {
  if (count != 0 && !first)
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                "'" + what + "' is null, but its count is " + std::to_string(count));
}
} // namespace detail

/// Copies an array of elements that have no size tag. `what` names it in errors.
template <typename Element>
std::vector<Element> readArray(const Element *first, size_t count, const std::string &what) {
  detail::requireElements(first, count, what);
  return std::vector<Element>(first, first + count);
}

/// Copies an array whose stride is its first element's `struct_size`.
template <typename Struct>
std::vector<Struct> readStructs(const Struct *first, size_t count, const std::string &what) {
  detail::requireElements(first, count, what);
  if (count == 0)
    return {};
  const size_t stride = first->struct_size;
  if (stride == 0 || stride % alignof(Struct) != 0)
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                "'" + what + "' has the impossible struct_size " + std::to_string(stride));

  std::vector<Struct> result;
  const auto *bytes = reinterpret_cast<const char *>(first);
  for (size_t index = 0; index < count; ++index)
    result.push_back(readStruct(reinterpret_cast<const Struct *>(bytes + index * stride), stride));
  return result;
}

/// Null reads as empty.
inline std::string readString(const char *text) {
  return text ? text : "";
}

/// For a reader that knows no extension: throws if the chain is malformed or requires one.
inline void checkExtensions(const TenonExtension *chain) {
  std::vector<const TenonExtension *> seen;
  for (const TenonExtension *link = chain; link; link = link->next) {
    if (std::find(seen.begin(), seen.end(), link) != seen.end())
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "the extension chain is a cycle");
    seen.push_back(link);
    if (link->struct_size < offsetof(TenonExtension, required) + sizeof(link->required))
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "an extension is shorter than its head");
    if (!link->name)
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "an extension has no name");
    if (link->required)
      throw Error(TENON_ERROR_UNSUPPORTED,
                  "the required extension '" + std::string(link->name) + "' is unknown");
  }
}

} // namespace tenon::sdk
