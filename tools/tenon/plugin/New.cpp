// tenon plugin new: writes the example plugin's project under another name.

#include "hal/Files.h"
#include "hal/Text.h"
#include "tools/tenon/Commands.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/plugin/Shell.h"
#include "tools/tenon/plugin/Template.h"

#include <fmt/ranges.h>

#include <cctype>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemplateName = "example";

/// The name is also that of a dialect, so it cannot be one of the compiler's, nor a word of PDLL.
constexpr std::string_view kTakenNames = "affine arith attr bufferization builtin cf complex dlti "
                                         "erase exec func gpu include index irdl let linalg "
                                         "llvm math memref not op pdl pdl_interp replace return "
                                         "rewrite scf spirv tensor tile tn type ub vector with";

hal::Result<> checkName(const std::string &name) {
  TENON_TRY(hal::checkPluginName(name));
  if (!std::isalpha(name.front()))
    return hal::fail("'{}' does not start with a letter", name);
  if (std::ranges::count(hal::split(kTakenNames, " "), name) != 0)
    return hal::fail("'{}' means something else to the compiler", name);
  return {};
}

hal::Result<> writeProject(const fs::path &folder, const std::string &name) {
  std::error_code error;
  if (fs::exists(folder, error) &&
      !(fs::is_directory(folder, error) && fs::is_empty(folder, error)))
    return hal::fail("'{}' exists, and is not an empty folder", folder.string());
  for (const auto &[path, text] : templateFiles()) {
    const fs::path file = folder / path;
    if (fs::create_directories(file.parent_path(), error); error)
      return hal::fail("cannot create the folder '{}': {}", file.parent_path().string(),
                       error.message());
    TENON_TRY(hal::writeFileAtomically(
        file, fmt::to_string(fmt::join(hal::split(text, kTemplateName), name))));
  }
  return {};
}

} // namespace

hal::Result<> execute(const NewPluginCommand &command) {
  TENON_TRY(hal::withContext(checkName(command.name), "cannot name a plugin so"));
  const fs::path folder = command.directory.empty() ? fs::path(command.name) : command.directory;
  TENON_TRY(writeProject(folder, command.name));
  const std::string file = fmt::format("tenon-{}.so", command.name);
  if (fs::exists(hal::libraryDirectory() / "tenon/plugins" / file))
    printWarning(fmt::format("'{}' is a bundled plugin's name, which only --plugin overrides",
                             command.name));

  const std::string build = quoteForShell(folder / "build");
  const std::string library = quoteForShell(folder / "build" / file);
  const fs::path prefix = fs::weakly_canonical(hal::libraryDirectory()).parent_path();
  fmt::print("Wrote the project '{}'. To build, test and use it:\n\n", folder.string());
  fmt::print("  cmake -S {} -B {} -DCMAKE_PREFIX_PATH={} && cmake --build {}\n",
             quoteForShell(folder), build, quoteForShell(prefix), build);
  fmt::print("  tenon plugin test {}\n", library);
  fmt::print("  tenon run MODEL --random-inputs --plugin {} --target {}\n", library, command.name);
  return {};
}

} // namespace tenon::cli
