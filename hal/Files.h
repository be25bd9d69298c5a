// The runtime's folders, and reading and writing whole files.
#pragma once

#include "hal/Result.h"

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace tenon::hal {

/// The folder that holds the runtime library.
std::filesystem::path libraryDirectory();

/// TENON_CACHE_DIR, else tenon in the XDG cache folder. Empty if the environment names neither
/// that nor a home. It may not exist yet.
std::filesystem::path cacheDirectory();

/// The bytes that the kernels there may take, and what drivers keep there as well: TENON_CACHE_MIB,
/// else 1 GiB.
Result<uint64_t> cacheCapacity();

/// A file's bytes, page-aligned and read-only. They last as long as a copy of `owner`.
struct MappedFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  std::string_view text() const {
    return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
  }
};

Result<MappedFile> mapFile(const std::filesystem::path &file);

/// Writes the pieces end to end. Other processes, and a failure or a kill, find either the earlier
/// file or the whole new one. The folder must exist. A link to a file is followed, and a device or
/// a pipe is written in place.
Result<> writeFileAtomically(const std::filesystem::path &file,
                             std::span<const std::span<const std::byte>> pieces);
Result<> writeFileAtomically(const std::filesystem::path &file, std::string_view contents);

} // namespace tenon::hal
