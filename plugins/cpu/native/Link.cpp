#include "Link.h"

#include <lld/Common/Driver.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <tenon/sdk/Error.h>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace tenon::cpu {
namespace {

void check(std::error_code error, const Twine &action) {
  if (error)
    throw sdk::Error(TENON_ERROR_UNAVAILABLE, ("cannot " + action + ": " + error.message()).str());
}

/// lld reads and writes only named files.
class TemporaryFile {
public:
  TemporaryFile() {
    SmallString<128> folder;
    sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
    check(sys::fs::createTemporaryFile("tenon-cpu", "", path_), "create a file in " + folder);
    remover_.setFile(path_);
  }

  const char *path() { return path_.c_str(); }

  void write(StringRef bytes) {
    std::error_code error;
    raw_fd_ostream out(path_, error);
    check(error, "open " + path_);
    out << bytes;
    out.close();
    error = out.error();
    out.clear_error();
    check(error, "write " + path_);
  }

  std::string read() {
    ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(path_);
    check(buffer.getError(), "read " + path_);
    return (*buffer)->getBuffer().str();
  }

private:
  SmallString<128> path_;
  FileRemover remover_;
};

void runLinker(ArrayRef<const char *> inputs, TemporaryFile &output) {
  // A mapped output file would turn a full disk into a signal.
  SmallVector<const char *> arguments = {
      "ld.lld",      "-shared", "--strip-all", "--no-mmap-output-file",
      "--threads=1", "-o",      output.path()};
  append_range(arguments, inputs);
  std::string messages;
  raw_string_ostream out(messages);
  if (lld::lldMain(arguments, out, out, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw sdk::Error(TENON_ERROR_INTERNAL, StringRef(messages).trim().str());
}

bool callsLibraries(StringRef bytes) {
  auto file = cantFail(object::ObjectFile::createELFObjectFile(MemoryBufferRef(bytes, "kernel")));
  return any_of(file->symbols(), [](const object::SymbolRef &symbol) {
    return (cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined) != 0;
  });
}

} // namespace

std::string linkSharedObject(StringRef object) {
  TemporaryFile input;
  TemporaryFile output;
  input.write(object);
  if (!callsLibraries(object)) {
    runLinker({input.path()}, output);
    return output.read();
  }

  // The process that loads the kernel may not have libm in its global scope, and the target's libm
  // may not be here. Linking against any library of that name records the dependency.
  TemporaryFile libm;
  runLinker({input.path(), "--soname=libm.so.6"}, libm);
  runLinker({input.path(), libm.path()}, output);
  return output.read();
}

} // namespace tenon::cpu
