// The .tnn file: variants of one model, each a Program that runs without the compiler. It holds
// code, so load only trusted ones.
#pragma once

#include "hal/Files.h"
#include "hal/Program.h"
#include "hal/Result.h"

#include <filesystem>

namespace tenon::hal {

inline bool isArtifactName(const std::filesystem::path &file) {
  return file.extension() == ".tnn";
}

/// Atomic. The same variants give the same bytes, and equal data is stored once.
Result<> saveArtifact(std::span<const Program> variants, const std::filesystem::path &file);

/// At least one variant, all with the same inputs and outputs but for their shapes.
class Artifact {
public:
  /// Of programs that were never in a file.
  explicit Artifact(std::vector<Program> variants) : variants_(std::move(variants)) {}

  /// Maps the file, which the executables and constants then point into, and reads only its table.
  /// Refuses one that is truncated, corrupt there, inconsistent or of another format version.
  static Result<Artifact> open(const std::filesystem::path &file);
  /// The same for a file's bytes. An error does not name the file.
  static Result<Artifact> parse(const MappedFile &file);

  /// Empty if it was never in one.
  const std::filesystem::path &file() const { return file_; }
  const std::vector<Program> &variants() const { return variants_; }

  /// Fails if the executables or constants of a variant are corrupt. Call it before they are used.
  Result<> checkData(size_t variant) const;
  Result<> checkAllData() const;

private:
  friend class ArtifactReader;

  struct Section {
    std::span<const std::byte> bytes;
    uint64_t checksum = 0;
    /// The variants that use it.
    std::vector<size_t> users;
  };

  Result<> check(const Section &section) const;

  std::vector<Program> variants_;
  std::vector<Section> sections_;
  std::filesystem::path file_;
};

/// Fails unless the programs could be the variants of an artifact.
Result<> verifyVariants(std::span<const Program> variants);

} // namespace tenon::hal
