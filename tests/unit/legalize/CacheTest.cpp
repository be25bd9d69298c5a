#include "Fixture.h"

#include "core/legalize/KernelCache.h"
#include "hal/Files.h"

#include <llvm/Support/FileSystem.h>

namespace tenon {
namespace {

constexpr uint64_t kRoomy = 1 << 30;

namespace fs = std::filesystem;

class Cache : public EchoTest {
protected:
  void SetUp() override {
    llvm::SmallString<128> path;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("tenon-cache", path));
    folder = path.c_str();
  }
  void TearDown() override { fs::remove_all(folder); }

  std::string keyOf(const std::string &kernel) {
    auto backend = load();
    return KernelCache(folder, kRoomy).keyOf(*parse(kernel), *backend);
  }

  fs::path onlyEntry() const { return fs::directory_iterator(folder)->path(); }

  fs::path folder;
};

TEST_F(Cache, TheKeyIgnoresNameDeviceAndLocations) {
  EXPECT_EQ(keyOf(R"(module @a attributes {exec.device = 0} { tile.kernel() {} loc("conv1") })"),
            keyOf(R"(module @b attributes {exec.device = 1} { tile.kernel() {} loc("conv2") })"));
}

TEST_F(Cache, TheKeyCoversTheIrAndTheMachine) {
  const std::string kernel = "tile.kernel() { %0 = tile.constant 1 }";
  const std::string key = keyOf(kernel);
  EXPECT_NE(keyOf("tile.kernel() { %0 = tile.constant 2 }"), key);
  EXPECT_NE(keyOf("module attributes {exec.option} {" + kernel + "}"), key);
  target.machine.cores += 1;
  EXPECT_NE(keyOf(kernel), key);
}

TEST_F(Cache, TheKeyCoversThePluginsLibrary) {
  const std::string key = keyOf("tile.kernel() {}");
  const std::string library(hal::mapFile(ECHO_PLUGIN).value().text());
  ASSERT_TRUE(hal::writeFileAtomically(folder / "tenon-echo.so", library + "rebuilt"));
  target.plugin = hal::Plugin::load(folder / "tenon-echo.so").value();
  EXPECT_NE(keyOf("tile.kernel() {}"), key);
}

TEST_F(Cache, TheKeyCoversTheBytesOfAResource) {
  auto backend = load();
  auto kernel = parse(R"(
    func.func private @kernel() attributes {weights = dense_resource<w> : tensor<1xi32>}
    {-# dialect_resources: {builtin: {w: "0x0400000001000000"}} #-})");
  const KernelCache cache(folder, kRoomy);
  const std::string key = cache.keyOf(*kernel, *backend);
  auto weights =
      kernel->getBody()->front().getAttrOfType<mlir::DenseResourceElementsAttr>("weights");
  weights.getRawHandle().getBlob()->getMutableData()[0] = 2;
  EXPECT_NE(cache.keyOf(*kernel, *backend), key);
}

TEST_F(Cache, AnEntryOutlivesItsWriter) {
  const std::string binary("a\0b", 3);
  KernelCache(folder / "new", kRoomy).store(&context, "key", binary);
  const KernelCache cache(folder / "new", kRoomy);
  EXPECT_EQ(cache.load("key"), binary);
  EXPECT_EQ(cache.load("other"), std::nullopt);
}

TEST_F(Cache, ADamagedEntryIsAMissUntilItIsStoredAgain) {
  const KernelCache cache(folder, kRoomy);
  cache.store(&context, "key", "binary");
  const std::string whole(hal::mapFile(onlyEntry()).value().text());
  const std::string shortened = whole.substr(0, whole.size() - 1);
  for (const std::string &damaged : {std::string(), shortened, shortened + "x"}) {
    ASSERT_TRUE(hal::writeFileAtomically(onlyEntry(), damaged));
    EXPECT_EQ(cache.load("key"), std::nullopt);
    cache.store(&context, "key", "binary");
    EXPECT_EQ(cache.load("key"), "binary");
  }
}

TEST_F(Cache, ItsSizeIsBoundedAndOtherFilesAreKept) {
  ASSERT_TRUE(hal::writeFileAtomically(folder / "notes.txt", "mine"));
  {
    const KernelCache cache(folder, /*capacityBytes=*/2500);
    for (const char *key : {"a", "b", "c", "d"})
      cache.store(&context, key, std::string(1000, 'x'));
  }
  const KernelCache cache(folder, kRoomy);
  auto isKept = [&](const char *key) { return cache.load(key).has_value(); };
  EXPECT_EQ(std::ranges::count_if(std::array{"a", "b", "c", "d"}, isKept), 2);
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(Cache, AnUnwritableFolderWarnsOnce) {
  ASSERT_TRUE(hal::writeFileAtomically(folder / "file", ""));
  const KernelCache cache(folder / "file" / "cache", kRoomy);
  cache.store(&context, "a", "binary");
  EXPECT_THAT(takeDiagnostics(), HasSubstr("kernels are not cached: cannot create"));
  cache.store(&context, "b", "binary");
  EXPECT_EQ(takeDiagnostics(), "");
}

TEST_F(Cache, WithoutAFolderNothingIsWritten) {
  const KernelCache cache({}, kRoomy);
  cache.store(&context, "key", "binary");
  EXPECT_THAT(takeDiagnostics(), HasSubstr("there is no folder for it; set TENON_CACHE_DIR"));
  EXPECT_EQ(cache.load("key"), std::nullopt);
}

} // namespace
} // namespace tenon
