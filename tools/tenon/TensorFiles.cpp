#include "tools/tenon/TensorFiles.h"

#include "hal/Files.h"
#include "tools/tenon/Npy.h"
#include "tools/tenon/OnnxTensor.h"

#include <zip.h>

#include <array>
#include <memory>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ArchiveMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

hal::Result<Archive> openArchive(const fs::path &file) {
  int code = 0;
  Archive archive(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive)
    return archive;
  if (code == ZIP_ER_NOZIP)
    return hal::fail("it is not a NumPy .npz file, or it is truncated");
  if (fs::is_directory(file))
    return hal::fail("it is not a regular file");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  return hal::fail("{}", reason);
}

/// Reads to the end, which is when libzip verifies the checksum.
hal::Result<std::string> readMember(zip_t *archive, zip_uint64_t index) {
  ArchiveMember member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!member)
    return hal::fail("{}", zip_strerror(archive));
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (zip_int64_t count = zip_fread(member.get(), chunk.data(), chunk.size())) {
    if (count < 0)
      return hal::fail("{}", zip_file_strerror(member.get()));
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

hal::Result<std::vector<StoredTensor>> readNpz(const fs::path &file) {
  TENON_TRY_ASSIGN(Archive archive, openArchive(file));
  std::vector<StoredTensor> tensors;
  size_t unnamedCount = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    std::string name = zip_get_name(archive.get(), index, 0);
    if (name.ends_with(".npy"))
      name.resize(name.rfind('.'));
    hal::Result<hal::Tensor> decoded = readMember(archive.get(), index).and_then(decodeNpy);
    TENON_TRY_ASSIGN(hal::Tensor tensor, hal::withContext(std::move(decoded), "array '{}'", name));

    // NumPy makes up these names for the arrays that it was given without a keyword.
    bool isUnnamed = name == fmt::format("arr_{}", unnamedCount);
    unnamedCount += isUnnamed;
    tensors.push_back({isUnnamed ? std::nullopt : std::optional(name), std::move(tensor)});
  }
  return tensors;
}

} // namespace

hal::Result<hal::Tensor> readTensor(const fs::path &file) {
  bool isNpy = file.extension() == ".npy";
  if (!isNpy && file.extension() != ".pb")
    return hal::fail("'{}' is not an .npy, .npz or .pb file", file.string());
  TENON_TRY_ASSIGN(hal::MappedFile mapped, hal::mapFile(file));
  auto decode = isNpy ? decodeNpy : decodeOnnxTensor;
  return hal::withContext(decode(mapped.text()), "cannot read '{}'", file.string());
}

hal::Result<std::vector<StoredTensor>> readTensors(const fs::path &file) {
  if (file.extension() == ".npz")
    return hal::withContext(readNpz(file), "cannot read '{}'", file.string());
  std::vector<StoredTensor> tensors(1);
  TENON_TRY_ASSIGN(tensors.front().tensor, readTensor(file));
  return tensors;
}

hal::Result<> writeTensor(const fs::path &file, const hal::Tensor &tensor,
                          const std::string &name) {
  auto encoded = file.extension() == ".npy" ? encodeNpy(tensor) : encodeOnnxTensor(tensor, name);
  TENON_TRY_ASSIGN(std::string bytes,
                   hal::withContext(std::move(encoded), "cannot write '{}'", file.string()));
  return hal::writeFileAtomically(file, bytes);
}

} // namespace tenon::cli
