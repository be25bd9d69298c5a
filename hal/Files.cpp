#include "hal/Files.h"

#include <boost/dll/runtime_symbol_info.hpp>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fcntl.h>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace tenon::hal {
namespace {

namespace fs = std::filesystem;
using Pieces = std::span<const std::span<const std::byte>>;

class Descriptor {
public:
  Descriptor(const fs::path &file, int flags)
      : number_(open(file.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() {
    if (isOpen())
      close(number_);
  }

  bool isOpen() const { return number_ >= 0; }
  int get() const { return number_; }

private:
  int number_;
};

tl::unexpected<Error> systemFailure() {
  return fail("{}", std::generic_category().message(errno));
}

fs::path environmentPath(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

Result<MappedFile> mapRegularFile(const fs::path &file) {
  // Without O_NONBLOCK, opening a pipe waits for a writer.
  const Descriptor descriptor(file, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!descriptor.isOpen() || fstat(descriptor.get(), &status) != 0)
    return systemFailure();
  if (!S_ISREG(status.st_mode))
    return fail("it is not a regular file");
  const size_t size = status.st_size;
  if (size == 0)
    return MappedFile{};

  void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor.get(), 0);
  if (data == MAP_FAILED)
    return systemFailure();
  return MappedFile{{static_cast<const std::byte *>(data), size},
                    std::shared_ptr<void>(data, [size](void *start) { munmap(start, size); })};
}

Result<> writeAll(const Descriptor &descriptor, Pieces pieces) {
  for (std::span<const std::byte> rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = write(descriptor.get(), rest.data(), rest.size());
      if (written >= 0)
        rest = rest.subspan(written);
      else if (errno != EINTR)
        return systemFailure();
    }
  }
  return {};
}

Result<> writeInPlace(const fs::path &file, Pieces pieces) {
  const Descriptor descriptor(file, O_WRONLY);
  return descriptor.isOpen() ? writeAll(descriptor, pieces) : systemFailure();
}

Result<> writeAndRename(const fs::path &file, Pieces pieces) {
  // It starts like the file, so that a cache prunes what a killed writer has left.
  const fs::path temporary =
      file.parent_path() / fmt::format("{}.{}-{:08x}.tmp", file.filename().string().substr(0, 128),
                                       getpid(), std::random_device()());
  const Descriptor descriptor(temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (!descriptor.isOpen())
    return systemFailure();

  Result<> outcome = writeAll(descriptor, pieces);
  struct stat earlier{};
  if (outcome && stat(file.c_str(), &earlier) == 0)
    fchmod(descriptor.get(), earlier.st_mode & ACCESSPERMS);
  // Some file systems report a full disk only when they flush.
  if (outcome && (fsync(descriptor.get()) != 0 || rename(temporary.c_str(), file.c_str()) != 0))
    outcome = systemFailure();
  if (!outcome)
    unlink(temporary.c_str());
  return outcome;
}

Result<> replaceFile(const fs::path &file, Pieces pieces) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (!fs::exists(status))
    return writeAndRename(file, pieces);
  if (!fs::is_regular_file(status))
    return writeInPlace(file, pieces);
  const fs::path target = fs::canonical(file, error);
  return error ? fail("{}", error.message()) : writeAndRename(target, pieces);
}

// Found when the library is loaded, since the loader may have been given a relative path.
const fs::path kLibraryDirectory = fs::absolute(boost::dll::this_line_location()).parent_path();

} // namespace

fs::path libraryDirectory() {
  return fs::weakly_canonical(kLibraryDirectory);
}

fs::path cacheDirectory() {
  if (fs::path chosen = environmentPath("TENON_CACHE_DIR"); !chosen.empty())
    return chosen;
  // The XDG specification has relative paths ignored.
  if (const fs::path xdg = environmentPath("XDG_CACHE_HOME"); xdg.is_absolute())
    return xdg / "tenon";
  if (const fs::path home = environmentPath("HOME"); home.is_absolute())
    return home / ".cache" / "tenon";
  return {};
}

Result<uint64_t> cacheCapacity() {
  const std::string text = environmentPath("TENON_CACHE_MIB");
  uint32_t mebibytes = 1024;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  if (!text.empty() && (error != std::errc() || *end != '\0' || mebibytes == 0))
    return fail("TENON_CACHE_MIB must be a positive number of mebibytes, not '{}'", text);
  return uint64_t{mebibytes} << 20;
}

Result<MappedFile> mapFile(const fs::path &file) {
  return withContext(mapRegularFile(file), "cannot read '{}'", file.string());
}

Result<> writeFileAtomically(const fs::path &file, Pieces pieces) {
  return withContext(replaceFile(file, pieces), "cannot write '{}'", file.string());
}

Result<> writeFileAtomically(const fs::path &file, std::string_view contents) {
  const std::span<const std::byte> piece = std::as_bytes(std::span(contents));
  return writeFileAtomically(file, Pieces(&piece, 1));
}

} // namespace tenon::hal
