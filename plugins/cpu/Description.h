// The machine descriptions of this host and of others, and whether it can run their code.
#pragma once

#include <tenon/sdk/Machine.h>
#include <tenon/sdk/Option.h>

namespace tenon::cpu {

/// Its memories are main, L2, L1 and the vector registers, and its one engine is the vector unit.
/// The properties `triple` and `features` are in LLVM's syntax. It is the same on every call, since
/// compiled kernels are cached under it.
sdk::Machine describeHost();

/// A typical member of a family of processors, whose code runs on all of it: `x86-64`,
/// `x86-64-v3` (AVX2), `x86-64-v4` (AVX-512), `aarch64` or `aarch64-dotprod`. Throws for any other
/// name.
sdk::Machine describeFamily(const std::string &name);

/// The one option is `winograd`.
std::vector<sdk::Option> listOptions(const sdk::Machine &machine);
sdk::Machine applyOptions(const sdk::Machine &machine, const std::vector<sdk::Option> &options);

/// Throws unless this host has the machine's triple and every feature that it enables.
void checkRunsHere(const sdk::Machine &machine);

} // namespace tenon::cpu
