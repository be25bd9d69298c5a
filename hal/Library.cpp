#include "hal/Library.h"

#include "hal/Compiler.h"
#include "hal/Files.h"

#include <boost/dll/shared_library.hpp>

#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace tenon::hal {
namespace {

/// The loader maps a library without looking at its length, and dies on the missing pages. The
/// section headers end the file, so they show whether it is whole.
Result<> checkIsWhole(const std::filesystem::path &library) {
  TENON_TRY_ASSIGN(const MappedFile file, mapFile(library));
  ElfW(Ehdr) header;
  if (file.bytes.size() < sizeof(header) || !file.text().starts_with(ELFMAG))
    return fail("it is not a shared library");
  std::memcpy(&header, file.bytes.data(), sizeof(header));
  const bool hasThisLayout = header.e_ehsize == sizeof(header);
  if (hasThisLayout && header.e_shoff + header.e_shnum * sizeof(ElfW(Shdr)) > file.bytes.size())
    return fail("the file is truncated");
  return {};
}

} // namespace

Result<void *> loadEntryPoint(const std::filesystem::path &library, const char *symbol) {
  namespace dll = boost::dll;
  TENON_TRY(checkIsWhole(library));

  // A vendor's threads and exit handlers may outlive every use of its library.
  const auto neverUnload = static_cast<dll::load_mode::type>(RTLD_NODELETE);
  std::error_code error;
  const dll::shared_library opened(
      library, dll::load_mode::rtld_now | dll::load_mode::rtld_local | neverUnload, error);
  if (error) {
    const char *cause = dlerror();
    return fail("{}", cause ? cause : error.message());
  }
  if (!opened.has(symbol))
    return fail("it does not export {}", symbol);
  return reinterpret_cast<void *>(&opened.get<void()>(symbol));
}

Result<const Compiler *> loadCompiler() {
  static const auto compiler = []() -> Result<const Compiler *> {
    const std::filesystem::path library = libraryDirectory() / "libtenon-compiler.so";
    const Result<void *> entry = loadEntryPoint(library, kCompilerEntryName);
    if (entry)
      return reinterpret_cast<CompilerEntry *>(*entry)();
    const bool isInstalled = access(library.c_str(), F_OK) == 0;
    return fail("cannot load the compiler '{}': {}{}", library.string(), entry.error().message,
                isInstalled ? "; it needs the system's MLIR 22 and ONNX, which on Debian 12 are "
                              "`apt-get install libmlir-22 libonnx1`"
                            : "");
  }();
  return compiler;
}

} // namespace tenon::hal
