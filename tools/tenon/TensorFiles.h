// Reads and writes tensor files, whose extension tells their format.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tenon::cli {

struct StoredTensor {
  /// Set for an array that was saved into an .npz file under a keyword.
  std::optional<std::string> name;
  hal::Tensor tensor;
};

/// Reads an .npy or .pb file.
hal::Result<hal::Tensor> readTensor(const std::filesystem::path &file);

/// Reads an .npy or .pb file, or the arrays of an .npz file in their order.
hal::Result<std::vector<StoredTensor>> readTensors(const std::filesystem::path &file);

/// Writes an .npy or .pb file, atomically. Only the second keeps the name.
hal::Result<> writeTensor(const std::filesystem::path &file, const hal::Tensor &tensor,
                          const std::string &name);

} // namespace tenon::cli
