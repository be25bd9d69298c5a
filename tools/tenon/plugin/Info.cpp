// tenon plugin info: says what a library offers, and whether its compiler is sound.

#include "hal/Description.h"
#include "tools/tenon/Summary.h"

#include <tenon/abi/compiler.h>
#include <tenon/sdk/Struct.h>

#include <fmt/ranges.h>

namespace tenon::cli {
namespace {

/// The names of those that are there.
std::string listPresent(std::initializer_list<std::pair<std::string_view, bool>> parts) {
  std::vector<std::string_view> names;
  for (const auto &[name, isPresent] : parts)
    if (isPresent)
      names.push_back(name);
  return names.empty() ? "nothing optional" : fmt::to_string(fmt::join(names, ", "));
}

std::string describeCompiler(const TenonCompilerTable &table) {
  return fmt::format(
      "{}, for tn {}, tile {} and rules {}; with {}",
      table.native_library ? fmt::format("native ({})", table.native_library) : "portable",
      table.tn_version, table.tile_version, table.rules_version,
      listPresent({{"a dialect", table.dialect},
                   {"rules", table.rules},
                   {countOf(table.callback_count, "callback"), table.callback_count != 0},
                   {"a constant encoder", table.encode_constant},
                   {"a link step", table.link}}));
}

std::string describeDriver(const TenonDriverTable &table) {
  const auto honors = [&](uint32_t flag) { return (table.open_flags & flag) != 0; };
  return "with " + listPresent({{"launch records", honors(TENON_OPEN_RECORD_LAUNCHES)},
                                {"spans", honors(TENON_OPEN_RECORD_SPANS)},
                                {"timing-only runs", honors(TENON_OPEN_TIMING_ONLY)}});
}

hal::Result<> printTarget(const hal::Target &target) {
  constexpr std::array kLevels = {"graph", "tile", "loop"};
  const sdk::Machine &machine = target.machine;
  printField("target", fmt::format("{}: {}", target.name(), machine.summary));
  const hal::Result<std::string> device = target.probe();
  printField("", fmt::format("{} at {} level; {}", hal::deviceKindName(machine.kind),
                             kLevels.at(machine.level),
                             device ? "its device is " + *device
                                    : "unavailable: " + device.error().message));
  std::vector<std::string_view> types;
  std::ranges::transform(machine.types, std::back_inserter(types), hal::elementName);
  printField("", fmt::format("types: {}", fmt::join(types, ", ")));
  for (const sdk::Memory &memory : machine.memories)
    printField("", fmt::format("memory '{}': {}", memory.name, formatBytes(memory.size)));
  TENON_TRY_ASSIGN(const std::vector<sdk::Option> options, target.options());
  if (!options.empty())
    printField("", countOf(options.size(), "option") + ", which `tenon targets --json` lists");
  if (!target.plugin->compilerTable())
    return {};
  TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
  return compiler->check(target);
}

} // namespace

hal::Result<> execute(const PluginInfoCommand &command) {
  TENON_TRY_ASSIGN(const auto plugin, hal::Plugin::load(command.library));
  printField("plugin", fmt::format("{} {}, for ABI {}.{}", plugin->name(), plugin->version(),
                                   TENON_ABI_MAJOR, plugin->abiMinor()));
  const TenonCompilerTable *compiler = plugin->compilerTable();
  printField("compiler", compiler ? describeCompiler(sdk::readStruct(compiler)) : "none");
  printField("driver", plugin->driverTable() ? describeDriver(*plugin->driverTable()) : "none");
  for (const sdk::Machine &machine : plugin->machines())
    TENON_TRY(printTarget({plugin, machine}));
  if (plugin->machines().empty())
    printField("target", "none: " + plugin->whyNoMachine());
  return {};
}

} // namespace tenon::cli
