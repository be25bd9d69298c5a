// tenon targets: lists what the plugins offer, or saves one target's description.

#include "hal/Description.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Summary.h"

#include <algorithm>

namespace tenon::cli {
namespace {

Json toJson(const hal::Plugin &plugin) {
  return {
      {"name", plugin.name()}, {"version", plugin.version()}, {"library", plugin.path().string()}};
}

hal::Result<Json> toJson(const hal::Target &target) {
  hal::Result<std::string> device = target.probe();
  Json json = {
      {"name", target.name()},
      {"kind", hal::deviceKindName(target.machine.kind)},
      {"summary", target.machine.summary},
      {"available", device.has_value()},
  };
  if (device)
    json["device"] = *device;
  else
    json["reason"] = device.error().message;
  json["plugin"] = toJson(*target.plugin);
  TENON_TRY_ASSIGN(const std::vector<sdk::Option> options,
                   hal::withContext(target.options(), "the options of '{}'", target.name()));
  json["options"] = Json::object();
  for (const sdk::Option &option : options)
    std::visit([&](const auto &value) { json["options"][option.key] = value; }, option.value);
  json["machine"] = Json::parse(hal::canonicalJson(target.machine));
  return json;
}

/// A plugin that has no machine here stands for its targets.
hal::Result<Json> listTargets(const hal::Registry &registry) {
  Json list = Json::array();
  for (const auto &plugin : registry.plugins()) {
    for (const sdk::Machine &machine : plugin->machines()) {
      TENON_TRY_ASSIGN(list.emplace_back(), toJson(hal::Target{plugin, machine}));
    }
    if (plugin->machines().empty())
      list.push_back({{"name", plugin->name()},
                      {"available", false},
                      {"reason", plugin->whyNoMachine()},
                      {"plugin", toJson(*plugin)}});
  }
  return list;
}

void printTable(const Json &targets) {
  size_t width = 0;
  for (const Json &target : targets)
    width = std::max(width, target.value("name", "").size());
  for (const Json &target : targets) {
    std::string summary = target.value("summary", "");
    if (target.contains("reason"))
      summary += fmt::format("{}(unavailable: {})", summary.empty() ? "" : " ",
                             target.value("reason", ""));
    fmt::print("{:<{}}  {:<12}  {}\n", target.value("name", ""), width, target.value("kind", ""),
               summary);
  }
}

} // namespace

hal::Result<> execute(const TargetsCommand &command) {
  TENON_TRY_ASSIGN(hal::Registry registry, loadPlugins(command.plugins));
  if (!command.save.empty()) {
    TENON_TRY_ASSIGN(hal::Target target, registry.resolve(command.save.front()));
    return hal::saveDescription(target, command.save.back());
  }

  TENON_TRY_ASSIGN(const Json targets, listTargets(registry));
  if (command.json) {
    fmt::print("{}", formatJson(targets));
    return {};
  }
  if (targets.empty())
    printWarning("no plugin was found; name its folder in TENON_PLUGIN_PATH, or use --plugin");
  printTable(targets);
  return {};
}

} // namespace tenon::cli
