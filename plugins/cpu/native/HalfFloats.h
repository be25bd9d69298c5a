#pragma once

#include <llvm/IR/Module.h>

namespace tenon::cpu {

/// Where the processor cannot convert f16 or bf16, LLVM calls functions of the compiler's runtime,
/// which the process that loads a kernel need not have. This defines them, if `module` uses those
/// types. Call it after optimizing, since nothing refers to them yet.
void defineHalfFloatConversions(llvm::Module &module);

} // namespace tenon::cpu
