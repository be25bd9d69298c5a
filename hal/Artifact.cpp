#include "hal/Artifact.h"

#include "hal/ArtifactFormat.h"

#include <algorithm>
#include <sys/mman.h>
#include <unistd.h>

namespace tenon::hal {
namespace {

bool haveSameInterface(const Program &first, const Program &second) {
  const auto isSame = [](const auto &a, const auto &b) {
    return a.name == b.name && a.type.element == b.type.element;
  };
  return std::ranges::equal(first.inputs, second.inputs, isSame) &&
         std::ranges::equal(first.outputs, second.outputs, isSame);
}

/// For bytes of a mapped file, which come back from the system's cache when they are next read.
void releasePages(std::span<const std::byte> bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void *first = const_cast<std::byte *>(bytes.data());
  size_t size = bytes.size();
  if (std::align(page, page, first, size))
    madvise(first, size / page * page, MADV_DONTNEED);
}

} // namespace

Result<Artifact> Artifact::open(const std::filesystem::path &file) {
  TENON_TRY_ASSIGN(const MappedFile mapped, mapFile(file));
  TENON_TRY_ASSIGN(Artifact artifact,
                   withContext(parse(mapped), "cannot load '{}'", file.string()));
  artifact.file_ = file;
  return artifact;
}

Result<> Artifact::check(const Section &section) const {
  if (artifact::checksum({&section.bytes, 1}) != section.checksum)
    return fail(
        "cannot load '{}': it is corrupt: the checksum of a kernel or a weight does not match",
        file_.string());
  // A run may read only a few rows of a table.
  if (!file_.empty())
    releasePages(section.bytes);
  return {};
}

Result<> Artifact::checkData(size_t variant) const {
  for (const Section &section : sections_)
    if (std::ranges::binary_search(section.users, variant))
      TENON_TRY(check(section));
  return {};
}

Result<> Artifact::checkAllData() const {
  for (const Section &section : sections_)
    TENON_TRY(check(section));
  return {};
}

Result<> verifyVariants(std::span<const Program> variants) {
  if (variants.empty())
    return fail("there is no variant");
  for (size_t index = 0; index < variants.size(); ++index) {
    TENON_TRY(withContext(verify(variants[index]), "variant {}", index));
    if (!haveSameInterface(variants[index], variants.front()))
      return fail("variant {} has other inputs or outputs than the first", index);
  }
  return {};
}

} // namespace tenon::hal
