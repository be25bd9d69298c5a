// Facts about the processor that this process runs on.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tenon::cpu {

/// As LLVM spells it.
std::string_view hostTriple();

/// The instruction set extensions that kernels may use here, under LLVM's names.
std::vector<std::string_view> hostFeatures();

/// How many cores the affinity mask allows.
uint32_t hostCores();

} // namespace tenon::cpu
