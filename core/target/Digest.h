// Digests for cache keys and checksums. They detect accidents, not attacks.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <filesystem>
#include <string>

namespace tenon {

inline constexpr size_t kDigestLength = 32;

/// `kDigestLength` hexadecimal digits.
std::string digest(llvm::StringRef bytes);

llvm::Expected<std::string> digestOfFile(const std::filesystem::path &file);

} // namespace tenon
