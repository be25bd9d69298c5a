// A plugin's library, loaded and validated.
#pragma once

#include "hal/Result.h"

#include <tenon/abi/plugin.h>
#include <tenon/sdk/Machine.h>
#include <tenon/sdk/Option.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace tenon::hal {

/// An error starts with the name.
Result<> checkPluginName(std::string_view name);

/// Thread-safe. The library's code stays mapped until the process ends.
class Plugin {
public:
  /// Opens the library with its symbols kept local, and checks its tables and its machines. An
  /// error names the library and the fault.
  static Result<std::shared_ptr<const Plugin>> load(const std::filesystem::path &library);

  const std::string &name() const { return name_; }
  const std::string &version() const { return version_; }
  /// Of the ABI that it was built for, whose major version is the host's.
  uint32_t abiMinor() const { return abiMinor_; }
  /// Absolute.
  const std::filesystem::path &path() const { return path_; }

  /// The targets that it offers here, its default first.
  const std::vector<sdk::Machine> &machines() const;
  /// Whether it finds those by a search of the system. That runs when `machines` is first called.
  bool searches() const { return (description_.flags & TENON_DESCRIPTION_SEARCHES) != 0; }
  /// For a plugin whose `machines` are empty.
  const std::string &whyNoMachine() const { return whyNoMachine_; }
  /// Whether `describe` can succeed.
  bool describesVariants() const { return description_.describe != nullptr; }
  /// Asks for a variant that is none of `machines`.
  Result<sdk::Machine> describe(const std::string &variant) const;

  /// The machine's options with their present values; empty if the plugin offers none.
  Result<std::vector<sdk::Option>> listOptions(const sdk::Machine &machine) const;
  /// Each option must be a listed one, with a new value of its type.
  Result<sdk::Machine> applyOptions(const sdk::Machine &machine,
                                    std::span<const sdk::Option> options) const;

  /// Null if it has none. The runtime does not look inside, so the compiler must validate it.
  const TenonCompilerTable *compilerTable() const { return compiler_; }
  /// Null if it has none. At full size, with every entry that its machines require.
  const TenonDriverTable *driverTable() const { return hasDriver_ ? &driver_ : nullptr; }

  /// Fails unless it has a driver with the entries that the machine's memories require.
  Result<> checkDriverFor(const sdk::Machine &machine) const;

private:
  Result<> readTables(const TenonPlugin *tables);
  Result<> enumerateMachines() const;

  std::string name_;
  std::string version_;
  uint32_t abiMinor_ = 0;
  std::filesystem::path path_;
  mutable std::once_flag searched_;
  mutable std::vector<sdk::Machine> machines_;
  mutable std::string whyNoMachine_ = "it offers no target on this machine";
  TenonDescriptionTable description_{};
  TenonOptionTable options_{};
  const TenonCompilerTable *compiler_ = nullptr;
  TenonDriverTable driver_{};
  bool hasDriver_ = false;
};

} // namespace tenon::hal
