// Loads machine code from memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tenon::cpu {

/// An ELF shared object, loaded without touching the file system. Failures are sdk::Errors.
class SharedObject {
public:
  explicit SharedObject(std::span<const std::byte> image);

  /// Valid as long as this object.
  void *symbol(const char *name) const;

private:
  std::unique_ptr<void, int (*)(void *)> handle_;
};

} // namespace tenon::cpu
