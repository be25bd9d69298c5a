#pragma once

#include <tenon/sdk/Machine.h>
#include <tenon/sdk/Option.h>
#include <tenon/sim/Chip.h>

#include <optional>
#include <string>
#include <vector>

/// A chip as Tenon sees it. The machine's engines have the chip's engine ids, and its memories are
/// DRAM followed by the scratchpads.
namespace tenon::npu {

std::vector<sdk::Machine> describePresets();

/// `variant` is the path of a TOML file.
sdk::Machine describeFile(const std::string &variant);

/// An option is a value of the chip's TOML.
std::vector<sdk::Option> listOptions(const sdk::Machine &machine);
sdk::Machine applyOptions(const sdk::Machine &machine, const std::vector<sdk::Option> &options);

/// The chip that `machine` was made from.
sim::Chip chipOf(const sdk::Machine &machine);

/// The chip's id for one of the machine's memories.
sim::MemoryId toChipMemory(uint32_t memory);

/// Nothing if the chip has no such type.
std::optional<sim::Type> toChipType(TenonElementType type);

} // namespace tenon::npu
