// The machine description of this host, and whether it can run code compiled for another.
#pragma once

#include <tenon/sdk/Machine.h>

namespace tenon::cpu {

/// Its memories are main, L2, L1 and the vector registers, and its one engine is the vector unit.
/// The properties `triple` and `features` are in LLVM's syntax. It is the same on every call, since
/// compiled kernels are cached under it.
sdk::Machine describeHost();

/// Throws unless this host has the machine's triple and every feature that it enables.
void checkRunsHere(const sdk::Machine &machine);

} // namespace tenon::cpu
