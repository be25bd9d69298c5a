#include "hal/Plugin.h"

#include "hal/Boundary.h"
#include "hal/Description.h"
#include "hal/Library.h"
#include "hal/Tensor.h"

#include <algorithm>
#include <initializer_list>

namespace tenon::hal {
namespace {

struct Entry {
  template <typename Function>
  Entry(std::string_view entryName, Function *function)
      : name(entryName), isPresent(function != nullptr) {}

  std::string_view name;
  bool isPresent;
};

Result<> requireEntries(std::string_view table, std::initializer_list<Entry> entries) {
  for (const Entry &entry : entries)
    if (!entry.isPresent)
      return fail("its {} table lacks '{}'", table, entry.name);
  return {};
}

Result<> checkRequiredEntries(const TenonDriverTable &driver) {
  return requireEntries("driver", {{"probe", driver.probe},
                                   {"open_device", driver.open_device},
                                   {"close_device", driver.close_device},
                                   {"allocate_buffer", driver.allocate_buffer},
                                   {"release_buffer", driver.release_buffer},
                                   {"load_executable", driver.load_executable},
                                   {"release_executable", driver.release_executable},
                                   {"record_commands", driver.record_commands},
                                   {"release_commands", driver.release_commands},
                                   {"submit", driver.submit},
                                   {"create_semaphore", driver.create_semaphore},
                                   {"release_semaphore", driver.release_semaphore},
                                   {"signal_semaphore", driver.signal_semaphore},
                                   {"wait_semaphore", driver.wait_semaphore}});
}

Result<> checkMemoryEntries(const TenonDriverTable &driver, const sdk::Memory &memory) {
  if (memory.hasFlags(TENON_MEMORY_IMPORT))
    TENON_TRY(requireEntries("driver", {{"import_buffer", driver.import_buffer}}));
  if (!memory.hasFlags(TENON_MEMORY_HOST_VISIBLE))
    return {};
  TENON_TRY(requireEntries("driver", {{"map_buffer", driver.map_buffer}}));
  if (memory.hasFlags(TENON_MEMORY_HOST_COHERENT))
    return {};
  return requireEntries("driver", {{"flush_range", driver.flush_range},
                                   {"invalidate_range", driver.invalidate_range}});
}

/// A plugin of a later minor version may offer element types and flags that this host never uses.
void dropUnknownOffers(sdk::Machine &machine) {
  constexpr uint32_t kKnownFlags = TENON_MEMORY_HOST_VISIBLE | TENON_MEMORY_HOST_COHERENT |
                                   TENON_MEMORY_IMPORT | TENON_MEMORY_IMPORT_UNALIGNED;
  const auto isLater = [](TenonElementType type) {
    return type != TENON_TYPE_UNKNOWN && elementSize(type) == 0;
  };
  std::erase_if(machine.types, isLater);
  for (sdk::Engine &engine : machine.engines)
    std::erase_if(engine.intrinsics, [&](const sdk::Intrinsic &intrinsic) {
      return isLater(intrinsic.operandType) || isLater(intrinsic.accumulatorType);
    });
  for (sdk::Memory &memory : machine.memories)
    memory.flags &= kKnownFlags;
}

/// Calls an entry that visits machines, and verifies them.
template <typename Function, typename... Args>
Result<std::vector<sdk::Machine>> collectMachines(Function *function, Args... args) {
  using Visited = std::vector<Result<sdk::Machine>>;
  const auto visit = [](void *context, const TenonMachine *raw) noexcept {
    static_cast<Visited *>(context)->push_back(catchErrors([&] { return sdk::readMachine(raw); }));
  };
  Visited visited;
  const TenonMachineVisitor visitor{&visited, visit};
  TENON_TRY(callPlugin(function, args..., &visitor));

  std::vector<sdk::Machine> machines;
  for (Result<sdk::Machine> &outcome : visited) {
    TENON_TRY_ASSIGN(sdk::Machine machine, withContext(std::move(outcome), "unreadable machine"));
    dropUnknownOffers(machine);
    TENON_TRY(withContext(verify(machine), "invalid machine{}",
                          machine.variant.empty() ? "" : " '" + machine.variant + "'"));
    machines.push_back(std::move(machine));
  }
  return machines;
}

template <typename Function, typename... Args>
Result<sdk::Machine> collectMachine(Function *function, Args... args) {
  TENON_TRY_ASSIGN(auto machines, collectMachines(function, args...));
  if (machines.size() != 1)
    return fail("its plugin described {} machines instead of one", machines.size());
  return std::move(machines.front());
}

Result<const TenonPlugin *> start(const std::filesystem::path &library) {
  TENON_TRY_ASSIGN(void *entry, loadEntryPoint(library, TENON_PLUGIN_ENTRY_NAME));
  sdk::StringSink error;
  if (const TenonPlugin *tables = reinterpret_cast<TenonPluginEntry>(entry)(error.get()))
    return tables;
  return fail("it did not start: {}", error.text().empty() ? "it gave no reason" : error.text());
}

} // namespace

Result<> checkPluginName(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_";
  if (name.empty() || name.find_first_not_of(kAllowed) != std::string_view::npos)
    return fail("'{}' is not lower-case letters, digits and underscores", name);
  if (name == "auto")
    return fail("'auto' is reserved");
  return {};
}

Result<std::shared_ptr<const Plugin>> Plugin::load(const std::filesystem::path &library) {
  auto plugin = std::make_shared<Plugin>();
  const auto read = [&]() -> Result<> {
    std::error_code error;
    plugin->path_ = std::filesystem::absolute(library, error);
    if (error)
      return fail("{}", error.message());
    const PluginCall call(plugin->path_.native(), "its start");
    TENON_TRY_ASSIGN(const TenonPlugin *tables, start(plugin->path_));
    TENON_TRY(plugin->readTables(tables));
    return plugin->searches() ? Result<>() : plugin->enumerateMachines();
  };
  TENON_TRY(withContext(read(), "cannot load '{}' as a plugin", library.string()));
  return plugin;
}

Result<> Plugin::readTables(const TenonPlugin *tables) {
  if (tables->struct_size < offsetof(TenonPlugin, compiler))
    return fail("its plugin table has {} bytes, and needs at least {}", tables->struct_size,
                offsetof(TenonPlugin, compiler));
  const TenonPlugin plugin = sdk::readStruct(tables);
  if (plugin.abi_major != TENON_ABI_MAJOR)
    return fail("it was built for version {} of the plugin ABI, and this host has version {}",
                plugin.abi_major, TENON_ABI_MAJOR);
  TENON_TRY(catchErrors([&] { sdk::checkExtensions(plugin.extensions); }));

  abiMinor_ = plugin.abi_minor;
  name_ = sdk::readString(plugin.name);
  if (const Result<> valid = checkPluginName(name_); !valid)
    return fail("its name {}", valid.error().message);
  version_ = sdk::readString(plugin.version);
  if (version_.empty())
    return fail("it has no version");

  if (!plugin.description)
    return fail("it has no description table");
  description_ = sdk::readStruct(plugin.description);
  TENON_TRY(requireEntries("description", {{"enumerate", description_.enumerate}}));

  if (plugin.options) {
    options_ = sdk::readStruct(plugin.options);
    TENON_TRY(requireEntries("option", {{"list", options_.list}, {"apply", options_.apply}}));
  }

  compiler_ = plugin.compiler;
  hasDriver_ = plugin.driver != nullptr;
  if (!hasDriver_)
    return {};
  driver_ = sdk::readStruct(plugin.driver);
  return checkRequiredEntries(driver_);
}

Result<> Plugin::enumerateMachines() const {
  const PluginCall call(searches() ? std::string_view(name_) : "", "enumerate");
  TENON_TRY_ASSIGN(auto machines, collectMachines(description_.enumerate));
  for (const sdk::Machine &machine : machines) {
    if (std::ranges::count(machines, machine.variant, &sdk::Machine::variant) > 1)
      return fail("it lists the variant '{}' twice", machine.variant);
    if (hasDriver_)
      TENON_TRY(checkDriverFor(machine));
  }
  machines_ = std::move(machines);
  return {};
}

const std::vector<sdk::Machine> &Plugin::machines() const {
  if (searches())
    std::call_once(searched_, [&] {
      if (const Result<> found = enumerateMachines(); !found)
        whyNoMachine_ = found.error().message;
    });
  return machines_;
}

Result<> Plugin::checkDriverFor(const sdk::Machine &machine) const {
  if (!hasDriver_)
    return tl::unexpected(Error{"its plugin has no driver", TENON_ERROR_UNAVAILABLE});
  for (const sdk::Memory &memory : machine.memories)
    TENON_TRY(withContext(checkMemoryEntries(driver_, memory), "memory '{}'", memory.name));
  return {};
}

Result<sdk::Machine> Plugin::describe(const std::string &variant) const {
  if (!describesVariants())
    return fail("its plugin describes no other variants");
  const PluginCall call(name_, "describe");
  return collectMachine(description_.describe, variant.c_str());
}

Result<std::vector<sdk::Option>> Plugin::listOptions(const sdk::Machine &machine) const {
  using Visited = std::vector<Result<sdk::Option>>;
  const auto visit = [](void *context, const TenonOption *raw) noexcept {
    static_cast<Visited *>(context)->push_back(
        catchErrors([&] { return sdk::readOption(sdk::readStruct(raw)); }));
  };
  Visited visited;
  const TenonOptionVisitor visitor{&visited, visit};
  const PluginCall call(name_, "listing its options");
  if (options_.list)
    TENON_TRY(callPlugin(options_.list, sdk::MachineView(machine).get(), &visitor));

  std::vector<sdk::Option> options;
  for (Result<sdk::Option> &outcome : visited) {
    TENON_TRY_ASSIGN(options.emplace_back(), std::move(outcome));
  }
  return options;
}

Result<sdk::Machine> Plugin::applyOptions(const sdk::Machine &machine,
                                          std::span<const sdk::Option> options) const {
  std::vector<TenonOption> raw(options.size());
  std::ranges::transform(options, raw.begin(), sdk::viewOption);
  const PluginCall call(name_, "applying its options");
  return collectMachine(options_.apply, sdk::MachineView(machine).get(), raw.data(), raw.size());
}

} // namespace tenon::hal
