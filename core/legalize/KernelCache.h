// Compiled kernels on disk, shared by every compilation and process that names the same folder.
#pragma once

#include "core/target/Backend.h"

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

namespace tenon {

/// Thread-safe. A cache that cannot be read or written only makes compilation slower.
class KernelCache {
public:
  /// The folder is created when there is something to store. An empty path stores nothing.
  KernelCache(std::filesystem::path folder, uint64_t capacityBytes);
  /// Removes the entries used least recently, if stores have taken the folder over its capacity.
  ~KernelCache();

  /// A digest of all that decides a kernel's binary: its IR without name, device number and
  /// locations, the backend, and this compiler's own code.
  std::string keyOf(mlir::ModuleOp kernel, const Backend &backend) const;

  /// Nothing if the entry is missing or damaged.
  std::optional<std::string> load(llvm::StringRef key) const;
  /// Replaces the entry atomically. The first failure emits a warning.
  void store(mlir::MLIRContext *context, llvm::StringRef key, llvm::StringRef binary) const;

private:
  hal::Result<> write(llvm::StringRef key, llvm::StringRef binary) const;
  std::string pathOf(llvm::StringRef key) const;

  std::filesystem::path folder_;
  uint64_t capacityBytes_;
  std::string compilerId_;
  /// Empty unless entries can be neither trusted nor stored.
  std::string whyUnusable_;
  mutable std::atomic<bool> hasStored_ = false;
  mutable std::atomic<bool> hasWarned_ = false;
};

} // namespace tenon
