// tenon targets: lists what the plugins offer, or saves one target's description.

#include "hal/Description.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Report.h"

#include <algorithm>

namespace tenon::cli {
namespace {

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
  json["plugin"] = {{"name", target.plugin->name()},
                    {"version", target.plugin->version()},
                    {"library", target.plugin->path().string()}};
  TENON_TRY_ASSIGN(const std::vector<sdk::Option> options,
                   hal::withContext(target.options(), "the options of '{}'", target.name()));
  json["options"] = Json::object();
  for (const sdk::Option &option : options)
    std::visit([&](const auto &value) { json["options"][option.key] = value; }, option.value);
  json["machine"] = Json::parse(hal::canonicalJson(target.machine));
  return json;
}

void printTable(const std::vector<hal::Target> &targets) {
  size_t width = 0;
  for (const hal::Target &target : targets)
    width = std::max(width, target.name().size());
  for (const hal::Target &target : targets) {
    hal::Result<std::string> device = target.probe();
    fmt::print("{:<{}}  {:<12}  {}{}\n", target.name(), width,
               hal::deviceKindName(target.machine.kind), target.machine.summary,
               device ? "" : fmt::format(" (unavailable: {})", device.error().message));
  }
}

} // namespace

hal::Result<> execute(const TargetsCommand &command) {
  TENON_TRY_ASSIGN(hal::Registry registry, loadPlugins(command.plugins));
  if (!command.save.empty()) {
    TENON_TRY_ASSIGN(hal::Target target, registry.resolve(command.save.front()));
    return hal::saveDescription(target, command.save.back());
  }

  std::vector<hal::Target> targets = registry.targets();
  if (command.json) {
    Json list = Json::array();
    for (const hal::Target &target : targets) {
      TENON_TRY_ASSIGN(list.emplace_back(), toJson(target));
    }
    fmt::print("{}", formatJson(list));
    return {};
  }
  if (targets.empty())
    printWarning("no plugin was found; name its folder in TENON_PLUGIN_PATH, or use --plugin");
  printTable(targets);
  return {};
}

} // namespace tenon::cli
