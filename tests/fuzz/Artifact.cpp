// Fuzzes the artifact reader, and what the runtime derives from a program before any device sees
// it.

#include "hal/Artifact.h"

#include "hal/ArtifactFormat.h"
#include "hal/Declarations.h"
#include "hal/Ports.h"
#include "hal/Preferences.h"

#include <cstring>

using namespace tenon::hal;

namespace {

/// A mutation would otherwise never get past the size and the checksum.
void reseal(std::span<std::byte> bytes) {
  artifact::Header header{};
  if (bytes.size() < sizeof(header))
    return;
  std::memcpy(&header, bytes.data(), sizeof(header));
  header.fileSize = bytes.size();
  std::memcpy(bytes.data(), &header, sizeof(header));
  const size_t end =
      std::min(bytes.size(), artifact::dataOffset(std::min(header.tableSize, bytes.size())));
  const std::span<const std::byte> covered = bytes.first(end).subspan(artifact::kChecksummedFrom);
  header.checksum = artifact::checksum({&covered, 1});
  std::memcpy(bytes.data(), &header, sizeof(header));
}

void read(std::span<const std::byte> bytes) {
  const Result<Artifact> artifact = Artifact::parse({bytes});
  if (!artifact)
    return;
  std::ignore = artifact->checkAllData();
  Preferences().rank(artifact->variants());
  for (const Program &variant : artifact->variants()) {
    portsOf(variant);
    fallbacksOf(variant);
    std::ranges::for_each(signatureOf(variant).inputs, describeType);
    std::ranges::for_each(variant.devices, describeNeeds);
  }
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const auto given = std::as_bytes(std::span(data, size));
  std::vector<std::byte> bytes(given.begin(), given.end());
  read(bytes);
  reseal(bytes);
  read(bytes);
  return 0;
}
