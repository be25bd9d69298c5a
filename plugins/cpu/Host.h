// Facts about the processor that this process runs on.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tenon::cpu {

inline constexpr std::string_view kX86Triple = "x86_64-unknown-linux-gnu";
inline constexpr std::string_view kArmTriple = "aarch64-unknown-linux-gnu";

/// As LLVM spells it.
std::string_view hostTriple();

/// The instruction set extensions that kernels may use here, under LLVM's names.
std::vector<std::string_view> hostFeatures();

/// How many cores the affinity mask allows.
uint32_t hostCores();

} // namespace tenon::cpu
