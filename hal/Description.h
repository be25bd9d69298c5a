// Machine descriptions: checking them, and writing and reading them as JSON.
#pragma once

#include "hal/Result.h"
#include "hal/Target.h"

#include <tenon/sdk/Machine.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace tenon::hal {

/// Checks all that the compiler and the runtime rely on, and names the part at fault. Every
/// machine from a plugin, a saved description or an artifact has passed it.
Result<> verify(const sdk::Machine &machine);

/// A JSON object on one line. Equal machines give equal text, and different ones different text.
std::string canonicalJson(const sdk::Machine &machine);

/// The inverse of canonicalJson, for any spacing and order of keys. Verifies the machine.
Result<sdk::Machine> parseMachine(std::string_view json);

/// "host", "accelerator", "gpu", "software-gpu" or "simulator".
std::string_view deviceKindName(TenonDeviceKind kind);

/// Writes the file that "NAME:FILE" reads, atomically.
Result<> saveDescription(const Target &target, const std::filesystem::path &file);

/// Whether the file is meant for loadDescription rather than in a vendor's own format.
bool isSavedDescription(const std::filesystem::path &file);

/// Fails if the file was saved from a plugin of another name.
Result<sdk::Machine> loadDescription(const std::filesystem::path &file, std::string_view plugin);

} // namespace tenon::hal
