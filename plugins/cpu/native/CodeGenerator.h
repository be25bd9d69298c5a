// Optimizes a kernel's LLVM IR, and generates machine code for the described processor.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <tenon/sdk/Machine.h>

#include <memory>
#include <string>

namespace tenon::cpu {

/// Thread-safe. Failures are thrown.
class CodeGenerator {
public:
  explicit CodeGenerator(const sdk::Machine &machine);

  /// `module` defines `kernel(buffer..., part, parts)`. Returns a position-independent ELF object
  /// that exports `void tenon_kernel(void *const *buffers, int64_t part, int64_t parts)`.
  std::string generate(llvm::Module &module) const;

private:
  /// A target machine serves one thread.
  std::unique_ptr<llvm::TargetMachine> createTargetMachine() const;

  llvm::Triple triple_;
  std::string features_;
  const llvm::Target *target_ = nullptr;
  uint64_t vectorBits_ = 0;
};

} // namespace tenon::cpu
