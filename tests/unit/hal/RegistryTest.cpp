#include "Support.h"

#include "hal/Description.h"
#include "hal/Files.h"

namespace tenon::hal::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> namesOf(const std::vector<Target> &targets) {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const Target &target : targets)
    names.push_back(target.name());
  return names;
}

fs::path copyPlain(const TemporaryFolder &folder, const std::string &name) {
  return folder.write(name, readFile(kTestPlugins / "tenon-plain.so"));
}

TEST(BundledPlugins, AllLoad) {
  EXPECT_THAT(bundledRegistry().problems(), IsEmpty());
  EXPECT_GE(bundledRegistry().targets().size(), 2);
  for (const auto &plugin : bundledRegistry().plugins())
    EXPECT_THAT(plugin->machines(), ::testing::Not(IsEmpty())) << plugin->whyNoMachine();
}

TEST(Registry, SearchesBesideTheLibraryAndThenThePath) {
  const ScopedVariable path("TENON_PLUGIN_PATH", ":/one::/two:");
  EXPECT_THAT(Registry::defaultDirectories(),
              ElementsAre(libraryDirectory() / "tenon/plugins", "/one", "/two"));
}

TEST(Registry, FindsOnlyPluginNamesDirectlyInAFolder) {
  const TemporaryFolder folder;
  fs::create_directory(folder.path() / "native");
  copyPlain(folder, "native/tenon-plain.so");
  copyPlain(folder, "libplain.so");
  copyPlain(folder, "tenon-plain.so.bak");
  const Registry registry = must(Registry::discover({}, {folder.path(), folder.path() / "none"}));
  EXPECT_THAT(registry.targets(), IsEmpty());
  EXPECT_THAT(registry.problems(), IsEmpty());
  EXPECT_EQ(errorOf(registry.resolve("plain")), "unknown target 'plain' (known targets: none)");
}

TEST(Registry, ReportsABadLibraryAndKeepsTheRest) {
  const TemporaryFolder folder;
  const fs::path bad = folder.write("tenon-bad.so", "not a library");
  copyPlain(folder, "tenon-plain.so");
  const Registry registry = must(Registry::discover({}, {folder.path(), bad, folder.path()}));
  EXPECT_THAT(namesOf(registry.targets()), ElementsAre("plain"));
  EXPECT_THAT(registry.problems(), ElementsAre(HasSubstr("tenon-bad.so' as a plugin"),
                                               HasSubstr("for plugins: Not a directory")));
  EXPECT_THAT(errorOf(Registry::discover({bad}, {})), HasSubstr("tenon-bad.so' as a plugin"));
}

TEST(Registry, ReportsTwoDiscoveredPluginsOfOneName) {
  const TemporaryFolder folder;
  const fs::path first = copyPlain(folder, "tenon-a.so");
  const fs::path second = copyPlain(folder, "tenon-b.so");
  const Registry registry = must(Registry::discover({}, {folder.path()}));
  EXPECT_EQ(must(registry.plugin("plain"))->path(), first);
  EXPECT_THAT(registry.problems(),
              ElementsAre(fmt::format("ignoring '{}': '{}' is already the plugin named 'plain'",
                                      second.string(), first.string())));
  EXPECT_THAT(errorOf(Registry::discover({first, second}, {})),
              HasSubstr("are both plugins named 'plain'"));
}

TEST(Registry, LetsAnExplicitPluginReplaceADiscoveredOne) {
  const TemporaryFolder folder;
  const fs::path mine = copyPlain(folder, "mine.so");
  const Registry registry = must(Registry::discover({mine, mine}, {kTestPlugins}));
  EXPECT_EQ(must(registry.plugin("plain"))->path(), mine);
  EXPECT_THAT(registry.problems(), IsEmpty());
}

TEST(Registry, ResolvesDefaultsVariantsAndDescribedVariants) {
  EXPECT_EQ(must(testRegistry().resolve("fake")).name(), "fake:shared");
  EXPECT_EQ(must(testRegistry().resolve("fake:private")).machine.kind, TENON_DEVICE_ACCELERATOR);
  EXPECT_EQ(must(testRegistry().resolve("fake:custom:9")).name(), "fake:custom:9");
  EXPECT_EQ(must(testRegistry().resolve("plain")).name(), "plain");
}

TEST(Registry, ListsTheKnownTargetsForAnUnknownOne) {
  const std::string known = " (known targets: fake:shared, fake:private, fake:incoherent, "
                            "fake:software, fake:simulated, fake:absent, plain)";
  for (const std::string name : {"tpu", "plain:big", "fake:", ""})
    EXPECT_EQ(errorOf(testRegistry().resolve(name)), "unknown target '" + name + "'" + known);
  EXPECT_EQ(errorOf(testRegistry().resolve("fake:big")),
            "target 'fake:big': no such board" + known);
}

TEST(Registry, ResolvesASavedDescriptionUnderAnyFileName) {
  const TemporaryFolder folder;
  Target target = must(testRegistry().resolve("fake:private"));
  target.machine.cores = 12;
  for (const char *name : {"board.json", "board"}) {
    must(saveDescription(target, folder.path() / name));
    EXPECT_EQ(must(testRegistry().resolve("fake:" + (folder.path() / name).string())).machine,
              target.machine);
  }
  EXPECT_EQ(errorOf(testRegistry().resolve("fake:missing.json")),
            "cannot read 'missing.json': No such file or directory");
}

TEST(Registry, ResolvesLists) {
  EXPECT_THAT(namesOf(must(testRegistry().resolveList("plain, fake:simulated,fake"))),
              ElementsAre("plain", "fake:simulated", "fake:shared"));
  EXPECT_EQ(errorOf(testRegistry().resolveList("fake,fake:shared")),
            "the target 'fake:shared' is listed twice");
  EXPECT_EQ(errorOf(testRegistry().resolveList("fake,auto")),
            "'auto' cannot be part of a list of targets");
  EXPECT_THAT(errorOf(testRegistry().resolveList("fake,")), HasSubstr("unknown target ''"));
}

TEST(Registry, AutoTakesRealDevicesThatArePresentAndTheHostLast) {
  EXPECT_THAT(namesOf(must(testRegistry().resolveList("auto"))),
              ElementsAre("fake:private", "fake:incoherent", "fake:shared"));
  EXPECT_EQ(testRegistry().fallback().value().name(), "fake:shared");
}

TEST(Registry, HasNoFallbackOrAutoWithoutADevice) {
  const Registry registry = must(Registry::discover({kTestPlugins / "tenon-plain.so"}, {}));
  EXPECT_FALSE(registry.fallback());
  EXPECT_EQ(errorOf(registry.resolveList("auto")),
            "'auto' finds no device to compile for and run on (known targets: plain)");
}

TEST(Target, ProbesForItsDevice) {
  EXPECT_EQ(must(must(testRegistry().resolve("fake:private")).probe()), "fake-private");
  const Result<std::string> absent = must(testRegistry().resolve("fake:absent")).probe();
  EXPECT_EQ(errorOf(absent), "the board is not plugged in");
  EXPECT_EQ(statusOf(absent), TENON_ERROR_UNAVAILABLE);
}

} // namespace
} // namespace tenon::hal::test
