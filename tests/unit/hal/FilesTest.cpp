#include "Support.h"

#include "hal/Files.h"

#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace tenon::hal::test {
namespace {

namespace fs = std::filesystem;

size_t countEntries(const fs::path &folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

TEST(Files, CacheIsTheChosenFolderThenXdgThenHome) {
  const auto cacheWith = [](const char *chosen, const char *xdg, const char *home) {
    const ScopedVariable first("TENON_CACHE_DIR", chosen);
    const ScopedVariable second("XDG_CACHE_HOME", xdg);
    const ScopedVariable third("HOME", home);
    return cacheDirectory();
  };
  EXPECT_EQ(cacheWith("/chosen", "/xdg", "/home"), "/chosen");
  EXPECT_EQ(cacheWith("", "/xdg", "/home"), "/xdg/tenon");
  EXPECT_EQ(cacheWith(nullptr, "relative", "/home"), "/home/.cache/tenon");
  EXPECT_EQ(cacheWith(nullptr, nullptr, nullptr), "");
}

TEST(Files, ReplacingAFileKeepsItsReadersAndItsPermissions) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("file", "earlier");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  const MappedFile reader = must(mapFile(file));

  must(writeFileAtomically(file, "new"));
  EXPECT_EQ(readFile(file), "new");
  EXPECT_EQ(reader.text(), "earlier");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(countEntries(folder.path()), 1);
}

TEST(Files, AFailedWriteLeavesTheEarlierFileAndNoOther) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("file", "earlier");

  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{16, original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Result<> outcome = writeFileAtomically(file, std::string(100, 'x'));
  setrlimit(RLIMIT_FSIZE, &original);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(errorOf(outcome), "cannot write '" + file.string() + "': File too large");
  EXPECT_EQ(readFile(file), "earlier");
  EXPECT_EQ(countEntries(folder.path()), 1);
}

TEST(Files, WritesThroughLinksAndIntoPipes) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("file", "earlier");
  fs::create_symlink(file, folder.path() / "link");
  must(writeFileAtomically(folder.path() / "link", "new"));
  EXPECT_EQ(readFile(file), "new");

  const fs::path pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT(errorOf(mapFile(pipe)), HasSubstr("it is not a regular file"));
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  must(writeFileAtomically(pipe, "abc"));
  std::string received(3, ' ');
  EXPECT_EQ(read(reader, received.data(), received.size()), 3);
  EXPECT_EQ(received, "abc");
  close(reader);
}

TEST(Files, NamesTheCauseOfAFailedWrite) {
  const TemporaryFolder folder;
  EXPECT_THAT(errorOf(writeFileAtomically(folder.path() / "no/file", "")),
              HasSubstr("no/file': No such file or directory"));
  EXPECT_THAT(errorOf(writeFileAtomically(folder.path(), "")), HasSubstr("Is a directory"));
}

} // namespace
} // namespace tenon::hal::test
