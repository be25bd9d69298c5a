#include "hal/DriverCache.h"

#include "hal/ArtifactFormat.h"
#include "hal/Files.h"

#include <algorithm>
#include <array>

namespace tenon::hal {
namespace {

namespace fs = std::filesystem;

using Bytes = std::span<const std::byte>;

fs::path folder() {
  return cacheDirectory() / "drivers";
}

fs::path fileOf(Bytes key) {
  return folder() / fmt::format("{:016x}", artifact::checksum({&key, 1}));
}

/// A file starts with it. It covers the key, so that two keys with one file are told apart.
uint64_t sealOf(Bytes key, Bytes value) {
  return artifact::checksum(std::array{key, value});
}

void prune(uint64_t capacity) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder(), error), end; entry != end; entry.increment(error))
    if (const uintmax_t size = entry->file_size(error); !error)
      files.emplace_back(entry->last_write_time(error), size, entry->path());
  std::ranges::sort(files, std::greater());
  uintmax_t kept = 0;
  for (const auto &[time, size, path] : files) {
    kept += size;
    if (kept > capacity)
      fs::remove(path, error);
  }
}

void load(const void *keyData, size_t keySize, const TenonSink *sink) noexcept {
  const Bytes key(static_cast<const std::byte *>(keyData), keySize);
  const fs::path path = fileOf(key);
  const Result<MappedFile> file = mapFile(path);
  if (!file || file->bytes.size() < sizeof(uint64_t))
    return;
  const Bytes value = file->bytes.subspan(sizeof(uint64_t));
  if (*reinterpret_cast<const uint64_t *>(file->bytes.data()) != sealOf(key, value))
    return;
  sink->write(sink->context, value.data(), value.size());
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

/// An entry that cannot be written only costs the next process its time.
void store(const void *keyData, size_t keySize, const void *data, size_t size) noexcept {
  const Bytes key(static_cast<const std::byte *>(keyData), keySize);
  const Bytes value(static_cast<const std::byte *>(data), size);
  const uint64_t seal = sealOf(key, value);
  std::error_code ignored;
  fs::create_directories(folder(), ignored);
  (void)writeFileAtomically(fileOf(key),
                            std::array<Bytes, 2>{std::as_bytes(std::span(&seal, 1)), value});
  if (const Result<uint64_t> capacity = cacheCapacity())
    prune(*capacity);
}

} // namespace

const TenonCache *driverCache() {
  static constexpr TenonCache kTable{sizeof(TenonCache), load, store};
  return cacheDirectory().empty() ? nullptr : &kTable;
}

} // namespace tenon::hal
