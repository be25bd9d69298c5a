#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace tenon::cpu {

/// Links an ELF object, in this process, into a shared object that needs at most libc and libm.
/// No other thread may be running lld or LLVM's passes. Failures are thrown.
std::string linkSharedObject(llvm::StringRef object);

} // namespace tenon::cpu
