#include "SharedObject.h"

#include <tenon/sdk/Error.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <filesystem>
#include <string>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>

namespace tenon::cpu {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE *)>;

[[noreturn]] void refuse(const std::string &cause) {
  throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "the executable " + cause);
}

void checkSystemCall(bool succeeded) {
  if (!succeeded)
    throw sdk::Error(TENON_ERROR_UNAVAILABLE, "cannot put the executable in a memory file: " +
                                                  std::generic_category().message(errno));
}

/// The loader would die on the missing pages of a truncated image. Section headers come last.
void checkIsWhole(std::span<const std::byte> image) {
  Elf64_Ehdr header;
  if (image.size() < sizeof(header) || std::memcmp(image.data(), ELFMAG, SELFMAG) != 0)
    refuse("is not an ELF shared object");
  std::memcpy(&header, image.data(), sizeof(header));
  if (header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) > image.size())
    refuse("is truncated");
}

File writeMemoryFile(std::span<const std::byte> image) {
  const int descriptor = memfd_create("tenon-kernel", MFD_CLOEXEC);
  checkSystemCall(descriptor >= 0);
  File file(fdopen(descriptor, "w"), std::fclose);
  checkSystemCall(file && std::fwrite(image.data(), image.size(), 1, file.get()) == 1 &&
                  std::fflush(file.get()) == 0);
  return file;
}

/// The loader returns an earlier library for a path that it has seen, and descriptor numbers are
/// reused. Keeping every descriptor open would limit the number of kernels, so the path instead
/// spells the file's inode number, bit by bit, in components that lead nowhere.
std::string uniquePath(int descriptor) {
  struct stat status{};
  checkSystemCall(fstat(descriptor, &status) == 0);
  // A debugger opens this path too, and under "self" would block on a descriptor of its own.
  std::string path = std::filesystem::canonical("/proc/self").string() + "/fd/";
  for (ino_t bits = status.st_ino; bits != 0; bits >>= 1)
    path += (bits & 1) != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

} // namespace

SharedObject::SharedObject(std::span<const std::byte> image) : handle_(nullptr, dlclose) {
  checkIsWhole(image);
  const File file = writeMemoryFile(image);
  const std::string path = uniquePath(fileno(file.get()));
  handle_.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (handle_)
    return;
  const std::string cause = dlerror();
  refuse("does not load: " +
         (cause.starts_with(path + ": ") ? cause.substr(path.size() + 2) : cause));
}

void *SharedObject::symbol(const char *name) const {
  void *address = dlsym(handle_.get(), name);
  if (!address)
    refuse(std::string("does not export ") + name);
  return address;
}

} // namespace tenon::cpu
