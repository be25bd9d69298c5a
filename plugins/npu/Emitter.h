#pragma once

#include <tenon/sdk/Ir.h>
#include <tenon/sim/Isa.h>

#include <string_view>
#include <vector>

namespace tenon::npu {

/// The instructions of a `tile.kernel` whose work ops the rules have rewritten.
std::vector<sim::Instruction> translate(sdk::Op kernel);

/// The element type of a view. Throws if the chip has no such type.
sim::Type typeOf(sdk::Value view);

/// Throws if the vector engine has no such operation.
const sim::VectorOpInfo &vectorOpNamed(std::string_view name);

} // namespace tenon::npu
