#include "core/target/Digest.h"

#include "hal/Files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/xxhash.h>

namespace tenon {

std::string digest(llvm::StringRef bytes) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return llvm::formatv("{0:x-16}{1:x-16}", hash.high64, hash.low64);
}

llvm::Expected<std::string> digestOfFile(const std::filesystem::path &file) {
  hal::Result<hal::MappedFile> mapped = hal::mapFile(file);
  if (!mapped)
    return llvm::createStringError(mapped.error().message);
  return digest(mapped->text());
}

} // namespace tenon
