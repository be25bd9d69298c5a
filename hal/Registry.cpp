#include "hal/Registry.h"

#include "hal/Description.h"
#include "hal/Files.h"
#include "hal/Text.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::hal {
namespace {

namespace fs = std::filesystem;

/// Sorted, so that discovery does not depend on the file system. A missing folder has none.
Result<Registry::Paths> listLibraries(const fs::path &directory) {
  Registry::Paths libraries;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with("tenon-") && name.ends_with(".so"))
      libraries.push_back(entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory)
    return fail("cannot search '{}' for plugins: {}", directory.string(), error.message());
  std::ranges::sort(libraries);
  return libraries;
}

bool isSameFile(const fs::path &left, const fs::path &right) {
  std::error_code ignored;
  return fs::equivalent(left, right, ignored);
}

bool isHost(const Target &target) {
  return target.machine.kind == TENON_DEVICE_HOST;
}

} // namespace

Registry::Paths Registry::defaultDirectories() {
  Paths directories{libraryDirectory() / "tenon" / "plugins"};
  if (const char *path = std::getenv("TENON_PLUGIN_PATH"))
    for (const std::string_view entry : split(path, ":"))
      if (!entry.empty())
        directories.emplace_back(entry);
  return directories;
}

Result<Registry> Registry::discover(const Paths &libraries, const Paths &directories,
                                    std::vector<std::string> shunned) {
  Registry registry;
  registry.shunned_ = std::move(shunned);
  for (const fs::path &library : libraries) {
    TENON_TRY_ASSIGN(auto plugin, registry.load(library));
    if (!plugin)
      continue;
    const auto earlier = registry.find(plugin->name());
    if (!earlier)
      registry.plugins_.push_back(std::move(plugin));
    else if (!isSameFile(earlier->path(), library))
      return fail("'{}' and '{}' are both plugins named '{}'", earlier->path().string(),
                  plugin->path().string(), plugin->name());
  }
  const size_t explicitCount = registry.plugins_.size();
  for (const fs::path &directory : directories)
    registry.search(directory, explicitCount);
  std::ranges::sort(registry.plugins_, {}, &Plugin::name);
  return registry;
}

Result<std::shared_ptr<const Plugin>> Registry::load(const fs::path &library) const {
  if (std::error_code ignored;
      std::ranges::count(shunned_, fs::absolute(library, ignored).string()) != 0)
    return nullptr;
  TENON_TRY_ASSIGN(auto plugin, Plugin::load(library));
  return std::ranges::count(shunned_, plugin->name()) != 0 ? nullptr : plugin;
}

void Registry::search(const fs::path &directory, size_t explicitCount) {
  const auto report = [&](std::string problem) {
    if (std::ranges::find(problems_, problem) == problems_.end())
      problems_.push_back(std::move(problem));
  };
  const Result<Paths> libraries = listLibraries(directory);
  if (!libraries)
    return report(libraries.error().message);

  for (const fs::path &library : *libraries) {
    auto plugin = load(library);
    if (!plugin) {
      report(plugin.error().message);
      continue;
    }
    if (!*plugin)
      continue;
    const std::string &name = (*plugin)->name();
    const auto earlier = std::ranges::find(plugins_, name, &Plugin::name);
    if (earlier == plugins_.end())
      plugins_.push_back(*std::move(plugin));
    else if (earlier >= plugins_.begin() + explicitCount &&
             !isSameFile((*earlier)->path(), library))
      report(fmt::format("ignoring '{}': '{}' is already the plugin named '{}'", library.string(),
                         (*earlier)->path().string(), name));
  }
}

std::shared_ptr<const Plugin> Registry::find(std::string_view name) const {
  const auto found = std::ranges::find(plugins_, name, &Plugin::name);
  return found == plugins_.end() ? nullptr : *found;
}

std::vector<Target> Registry::targets() const {
  std::vector<Target> targets;
  for (const auto &plugin : plugins_)
    for (const sdk::Machine &machine : plugin->machines())
      targets.push_back({plugin, machine});
  return targets;
}

/// A message is not worth a search for devices.
std::string Registry::knownTargets() const {
  std::vector<std::string> names;
  for (const auto &plugin : plugins_) {
    if (plugin->searches()) {
      names.push_back(plugin->name());
      continue;
    }
    for (const sdk::Machine &machine : plugin->machines())
      names.push_back(Target{plugin, machine}.name());
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

Result<std::shared_ptr<const Plugin>> Registry::plugin(std::string_view name) const {
  if (auto found = find(name))
    return found;
  return fail("no plugin is named '{}' (known targets: {})", name, knownTargets());
}

tl::unexpected<Error> Registry::unknownTarget(std::string_view name) const {
  return fail("unknown target '{}' (known targets: {})", name, knownTargets());
}

Result<Target> Registry::resolve(std::string_view name) const {
  const size_t colon = name.find(':');
  const auto plugin = find(name.substr(0, colon));
  if (!plugin || colon == name.size() - 1)
    return unknownTarget(name);
  const std::vector<sdk::Machine> &machines = plugin->machines();
  const auto unavailable = [&] {
    return fail("the target '{}' is unavailable: {}", name, plugin->whyNoMachine());
  };
  if (colon == std::string_view::npos) {
    if (machines.empty())
      return unavailable();
    return Target{plugin, machines.front()};
  }

  const std::string variant(name.substr(colon + 1));
  if (auto found = std::ranges::find(machines, variant, &sdk::Machine::variant);
      found != machines.end())
    return Target{plugin, *found};
  if (isSavedDescription(variant)) {
    TENON_TRY_ASSIGN(sdk::Machine machine, loadDescription(variant, plugin->name()));
    return Target{plugin, std::move(machine)};
  }
  if (plugin->searches() && machines.empty())
    return unavailable();
  if (plugin->searches())
    return fail("there is no target '{}'; `tenon targets` lists the devices", name);
  if (!plugin->describesVariants())
    return unknownTarget(name);
  Result<sdk::Machine> machine = plugin->describe(variant);
  if (std::error_code ignored; !machine && std::filesystem::exists(variant, ignored))
    return fail("target '{}': {}", name, machine.error().message);
  if (!machine)
    return fail("target '{}': {} (known targets: {})", name, machine.error().message,
                knownTargets());
  return Target{plugin, *std::move(machine)};
}

Result<std::vector<Target>> Registry::resolveList(std::string_view names) const {
  if (names == kAutomaticTarget)
    return automaticTargets();
  std::vector<Target> list;
  for (const std::string_view name : splitList(names)) {
    if (name == kAutomaticTarget)
      return fail("'auto' cannot be part of a list of targets");
    TENON_TRY_ASSIGN(Target target, resolve(name));
    if (std::ranges::count(list, target) != 0)
      return fail("the target '{}' is listed twice", target.name());
    list.push_back(std::move(target));
  }
  return list;
}

Result<std::vector<Target>> Registry::automaticTargets() const {
  std::vector<Target> usable;
  for (Target &target : targets()) {
    if (isStandIn(target.machine.kind) || !target.plugin->compilerTable() || !target.probe())
      continue;
    const auto place = isHost(target) ? usable.end() : std::ranges::find_if(usable, isHost);
    usable.insert(place, std::move(target));
  }
  if (usable.empty())
    return fail("'auto' finds no device to compile for and run on (known targets: {})",
                knownTargets());
  return usable;
}

std::optional<Target> Registry::fallback() const {
  for (const auto &plugin : plugins_) {
    if (plugin->searches())
      continue;
    const std::vector<sdk::Machine> &machines = plugin->machines();
    const auto host = std::ranges::find(machines, TENON_DEVICE_HOST, &sdk::Machine::kind);
    if (host != machines.end())
      return Target{plugin, *host};
  }
  return std::nullopt;
}

} // namespace tenon::hal
