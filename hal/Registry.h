// Finds plugins, and turns the names that users type into targets.
#pragma once

#include "hal/Plugin.h"
#include "hal/Result.h"
#include "hal/Target.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::hal {

inline constexpr std::string_view kAutomaticTarget = "auto";

/// Immutable and thread-safe.
class Registry {
public:
  using Paths = std::vector<std::filesystem::path>;

  /// tenon/plugins beside the runtime library, then the entries of TENON_PLUGIN_PATH.
  static Paths defaultDirectories();

  /// Loads `libraries`, and every tenon-NAME.so directly in `directories`. A fault in one of
  /// `libraries` is an error, and each replaces a discovered plugin of its name. A fault in a
  /// discovered one goes to `problems`. A plugin whose name or absolute path is in `shunned` is
  /// left out.
  static Result<Registry> discover(const Paths &libraries = {},
                                   const Paths &directories = defaultDirectories(),
                                   std::vector<std::string> shunned = {});

  /// One message for each library or folder that discovery had to pass over.
  const std::vector<std::string> &problems() const { return problems_; }

  /// By name.
  const std::vector<std::shared_ptr<const Plugin>> &plugins() const { return plugins_; }

  /// Every plugin's machines, by the plugin's name and then in its own order.
  std::vector<Target> targets() const;

  Result<std::shared_ptr<const Plugin>> plugin(std::string_view name) const;

  /// "NAME" for a plugin's default, "NAME:variant", or "NAME:FILE".
  Result<Target> resolve(std::string_view name) const;

  /// Names separated by commas, in their order. "auto" is every target that can compile and run
  /// here, but for simulators and software GPUs, with the host last.
  Result<std::vector<Target>> resolveList(std::string_view names) const;

  /// The first target of kind TENON_DEVICE_HOST, which takes what the others decline.
  std::optional<Target> fallback() const;

private:
  std::shared_ptr<const Plugin> find(std::string_view name) const;
  /// Null for a plugin that is shunned.
  Result<std::shared_ptr<const Plugin>> load(const std::filesystem::path &library) const;
  void search(const std::filesystem::path &directory, size_t explicitCount);
  Result<std::vector<Target>> automaticTargets() const;
  std::string knownTargets() const;
  tl::unexpected<Error> unknownTarget(std::string_view name) const;

  std::vector<std::shared_ptr<const Plugin>> plugins_;
  std::vector<std::string> problems_;
  std::vector<std::string> shunned_;
};

} // namespace tenon::hal
