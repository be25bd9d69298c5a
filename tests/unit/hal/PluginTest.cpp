#include "Support.h"

#include "hal/Device.h"
#include "hal/Files.h"
#include "hal/Plugin.h"
#include "tests/plugins/hal/Proxy.h"

#include <array>

namespace tenon::hal::test {
namespace {

/// A struct as a later version of the ABI might have it.
template <typename Struct>
struct Longer {
  explicit Longer(Struct known) : head(known) { head.struct_size = sizeof(Longer); }

  Struct head;
  std::array<uint64_t, 3> unknown{~0ULL, ~0ULL, ~0ULL};
};

/// Starts from sound tables with the fake plugin's driver; each test spoils or extends them.
class PluginTest : public ::testing::Test {
protected:
  PluginTest() { current = this; }

  static TenonStatus enumerate(const TenonMachineVisitor *visitor, const TenonSink *) {
    for (const TenonMachine *machine : current->listed_)
      visitor->visit(visitor->context, machine);
    return TENON_OK;
  }

  static Result<std::shared_ptr<const Plugin>> load(const TenonPlugin *tables) {
    setProxiedPlugin(tables);
    return Plugin::load(kTestPlugins / "libproxy.so");
  }

  std::string fault() const {
    const std::string prefix =
        fmt::format("cannot load '{}' as a plugin: ", (kTestPlugins / "libproxy.so").string());
    const std::string message = errorOf(load(&plugin_));
    return message.starts_with(prefix) ? message.substr(prefix.size()) : "unprefixed: " + message;
  }

  static inline PluginTest *current = nullptr;

  TenonMemory memory_{
      .struct_size = sizeof(memory_), .name = "ram", .size = 64, .alignment = 8, .bytes_per_ns = 1};
  TenonMachine machine_{
      .struct_size = sizeof(machine_), .cores = 1, .memories = &memory_, .memory_count = 1};
  std::vector<const TenonMachine *> listed_{&machine_};
  TenonDescriptionTable description_{sizeof(description_), enumerate};
  TenonDriverTable driver_ = *must(testRegistry().plugin("fake"))->driverTable();
  TenonPlugin plugin_{.struct_size = sizeof(plugin_),
                      .abi_major = TENON_ABI_MAJOR,
                      .name = "proxy",
                      .version = "1",
                      .description = &description_,
                      .driver = &driver_};
};

TEST(Plugin, LoadsOneWrittenInC) {
  const auto plugin = must(Plugin::load(kTestPlugins / "tenon-plain.so"));
  EXPECT_EQ(plugin->name(), "plain");
  EXPECT_EQ(plugin->version(), "0.1");
  EXPECT_EQ(plugin->compilerTable(), nullptr);
  EXPECT_EQ(plugin->driverTable(), nullptr);
  ASSERT_EQ(plugin->machines().size(), 1);
  EXPECT_EQ(plugin->machines()[0].cores, 3);
  EXPECT_EQ(plugin->machines()[0].memories[0].name, "ram");
  EXPECT_EQ(errorOf(Target{plugin, plugin->machines()[0]}.probe()), "its plugin has no driver");
  EXPECT_EQ(errorOf(plugin->describe("x")), "its plugin describes no other variants");
}

TEST(Plugin, RefusesFilesThatAreNotPlugins) {
  const TemporaryFolder folder;
  const std::string whole = readFile(kTestPlugins / "tenon-plain.so");
  std::string foreign = whole;
  foreign[4] = 1; // ELFCLASS32

  EXPECT_THAT(errorOf(Plugin::load(folder.path() / "missing.so")), HasSubstr("No such file"));
  EXPECT_THAT(errorOf(Plugin::load(folder.path())), HasSubstr("it is not a regular file"));
  EXPECT_THAT(errorOf(Plugin::load(folder.write("empty.so", ""))),
              HasSubstr("empty.so' as a plugin: it is not a shared library"));
  EXPECT_THAT(errorOf(Plugin::load(folder.write("text.so", std::string(999, 'x')))),
              HasSubstr("it is not a shared library"));
  EXPECT_THAT(errorOf(Plugin::load(folder.write("cut.so", whole.substr(0, 1000)))),
              HasSubstr("the file is truncated"));
  EXPECT_THAT(errorOf(Plugin::load(folder.write("foreign.so", foreign))),
              HasSubstr("wrong ELF class"));
  EXPECT_THAT(errorOf(Plugin::load(libraryDirectory() / "libtenon.so")),
              HasSubstr("it does not export tenon_plugin_entry"));
}

TEST_F(PluginTest, LoadsLongerTablesOfALaterMinorVersion) {
  TenonMemory cache = memory_;
  cache.name = "cache";
  cache.kind = TENON_MEMORY_CACHE;
  cache.flags = 1U << 20;
  const std::array memories{Longer(memory_), Longer(cache)};
  const std::array<TenonElementType, 2> types{99, TENON_TYPE_F32};
  machine_.memories = &memories[0].head;
  machine_.memory_count = memories.size();
  machine_.types = types.data();
  machine_.type_count = types.size();
  const Longer machine(machine_);
  listed_ = {&machine.head};
  const Longer description(description_);
  const Longer driver(driver_);
  const TenonExtension hint{sizeof(hint), nullptr, "hint", 0};
  plugin_.abi_minor = TENON_ABI_MINOR + 1;
  plugin_.extensions = &hint;
  plugin_.description = &description.head;
  plugin_.driver = &driver.head;
  const Longer tables(plugin_);

  const auto plugin = must(load(&tables.head));
  const sdk::Machine &read = plugin->machines().at(0);
  EXPECT_EQ(read.memories.at(1).name, "cache");
  EXPECT_EQ(read.memories.at(1).flags, 0);
  EXPECT_THAT(read.types, ElementsAre(TENON_TYPE_F32));
  must(must(Device::open({plugin, read})).allocate(8));
}

TEST_F(PluginTest, LoadsADriverWithOnlyTheRequiredEntries) {
  driver_.struct_size = offsetof(TenonDriverTable, import_buffer);
  const auto plugin = must(load(&plugin_));
  EXPECT_EQ(plugin->driverTable()->take_profile, nullptr);

  const Device device = must(Device::open({plugin, plugin->machines()[0]}));
  EXPECT_THAT(must(device.takeProfile()).totals, IsEmpty());
  EXPECT_EQ(statusOf(must(device.allocate(8)).map()), TENON_ERROR_UNSUPPORTED);

  // A saved description can promise more than the driver has.
  sdk::Machine edited = plugin->machines()[0];
  edited.memories[0].flags = TENON_MEMORY_IMPORT;
  EXPECT_EQ(errorOf(Device::open({plugin, edited})),
            "memory 'ram': its driver table lacks 'import_buffer'");
}

TEST_F(PluginTest, ReportsWhyItDidNotStart) {
  EXPECT_THAT(errorOf(load(nullptr)), HasSubstr("it did not start: the licence has expired"));
}

TEST_F(PluginTest, RefusesAShortPluginTable) {
  plugin_.struct_size = 16;
  EXPECT_EQ(fault(), "its plugin table has 16 bytes, and needs at least 48");
}

TEST_F(PluginTest, RefusesAnotherMajorVersion) {
  plugin_.abi_major = 77;
  EXPECT_THAT(fault(), HasSubstr("it was built for version 77 of the plugin ABI"));
}

TEST_F(PluginTest, RefusesABadNameOrVersion) {
  plugin_.version = nullptr;
  EXPECT_EQ(fault(), "it has no version");
  plugin_.name = "auto";
  EXPECT_EQ(fault(), "its name 'auto' is reserved");
  plugin_.name = "My:Chip";
  EXPECT_EQ(fault(), "its name 'My:Chip' is not lower-case letters, digits and underscores");
  plugin_.name = nullptr;
  EXPECT_EQ(fault(), "its name '' is not lower-case letters, digits and underscores");
}

TEST_F(PluginTest, RefusesABadExtensionChain) {
  TenonExtension second{sizeof(second), nullptr, "teleport", 1};
  const TenonExtension first{sizeof(first), &second, "hint", 0};
  plugin_.extensions = &first;
  EXPECT_EQ(fault(), "the required extension 'teleport' is unknown");
  second = {sizeof(second), &first, "loop", 0};
  EXPECT_EQ(fault(), "the extension chain is a cycle");
  second.name = nullptr;
  EXPECT_EQ(fault(), "an extension has no name");
  second.struct_size = 8;
  EXPECT_EQ(fault(), "an extension is shorter than its head");
}

TEST_F(PluginTest, RefusesMissingEntries) {
  driver_.struct_size = offsetof(TenonDriverTable, wait_semaphore);
  EXPECT_EQ(fault(), "its driver table lacks 'wait_semaphore'");
  driver_.submit = nullptr;
  EXPECT_EQ(fault(), "its driver table lacks 'submit'");
  const TenonOptionTable options{sizeof(options)};
  plugin_.options = &options;
  EXPECT_EQ(fault(), "its option table lacks 'list'");
  description_.struct_size = 0;
  EXPECT_EQ(fault(), "its description table lacks 'enumerate'");
  plugin_.description = nullptr;
  EXPECT_EQ(fault(), "it has no description table");
}

TEST_F(PluginTest, RefusesMemoryThatTheDriverCannotServe) {
  memory_.flags = TENON_MEMORY_HOST_VISIBLE;
  driver_.flush_range = nullptr;
  EXPECT_EQ(fault(), "memory 'ram': its driver table lacks 'flush_range'");
  driver_.map_buffer = nullptr;
  EXPECT_EQ(fault(), "memory 'ram': its driver table lacks 'map_buffer'");
}

TEST_F(PluginTest, RefusesBadMachines) {
  machine_.variant = "big";
  listed_ = {&machine_, &machine_};
  EXPECT_EQ(fault(), "it lists the variant 'big' twice");
  memory_.alignment = 24;
  EXPECT_EQ(fault(), "invalid machine 'big': memory 'ram': the alignment 24 is not a power of two");
  memory_.struct_size = 0;
  EXPECT_EQ(fault(), "unreadable machine: 'memories' has the impossible struct_size 0");
  machine_.memories = nullptr;
  EXPECT_EQ(fault(), "unreadable machine: 'memories' is null, but its count is 1");
  listed_ = {nullptr};
  EXPECT_EQ(fault(), "unreadable machine: the machine is null");
}

TEST_F(PluginTest, ReportsAFailureWithoutAMessage) {
  description_.enumerate = [](const TenonMachineVisitor *, const TenonSink *) -> TenonStatus {
    return TENON_ERROR_UNAVAILABLE;
  };
  EXPECT_EQ(fault(), "status 4 without a message");
}

TEST_F(PluginTest, MayFindNoDevice) {
  listed_.clear();
  description_.describe = [](const char *, const TenonMachineVisitor *,
                             const TenonSink *) -> TenonStatus { return TENON_OK; };
  setProxiedPlugin(&plugin_);
  const Registry registry = must(Registry::discover({kTestPlugins / "libproxy.so"}, {}));
  EXPECT_EQ(errorOf(registry.resolve("proxy")),
            "the target 'proxy' is unavailable: it offers no target on this machine");
  EXPECT_THAT(errorOf(registry.resolve("proxy:x")),
              HasSubstr("its plugin described 0 machines instead of one"));
}

} // namespace
} // namespace tenon::hal::test
