// What the runtime's tests share.
#pragma once

#include "hal/Program.h"
#include "hal/Registry.h"
#include "hal/Result.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>

namespace tenon::hal::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Holds tenon-fake.so, tenon-plain.so, libproxy.so and two kernels.
inline const std::filesystem::path kTestPlugins = TENON_TEST_PLUGINS;

/// The value of a result that the test needs to go on.
template <typename T>
T must(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>)
    return *std::move(result);
}

template <typename T>
std::string errorOf(const Result<T> &result) {
  return result ? "(no error)" : result.error().message;
}

template <typename T>
TenonStatus statusOf(const Result<T> &result) {
  return result ? TenonStatus{TENON_OK} : result.error().status;
}

const Registry &testRegistry();
/// The plugins beside the runtime library, and no others.
const Registry &bundledRegistry();

inline std::span<const std::byte> bytesOf(std::string_view text) {
  return std::as_bytes(std::span(text));
}

Tensor int32Tensor(const std::vector<int32_t> &values);
std::vector<int32_t> int32Values(std::span<const std::byte> bytes);

/// y = (x + c) + x + c for an int32[4] x and c = {10, 20, 30, 40}. The first sum runs on the fake
/// variant `first`, the second on `second`, and y comes back to `first`.
Program twoDeviceProgram(const std::string &first, const std::string &second);

/// Adds {10, 20, 30, 40} to the first row of x, an int32[1..2x0..4] that is stored at 2x4, once for
/// each of the leading trues in the bool[4] `again`, whose last must be false. The host reads those
/// on `first`, the sums run on `second`, and a check fails with "no" unless the bool `ok` is true.
Program loopProgram(const std::string &first, const std::string &second);
/// Its inputs, with x counting from 1.
std::vector<Tensor> loopInputs(const Shape &shape, size_t trips, bool ok = true);

/// y = `kernel`(x, x) for an int32[size], on one fake variant. With `isInPlace`, y takes x's
/// memory.
Program oneKernelProgram(const std::string &variant, std::string_view kernel, int64_t size,
                         bool isInPlace = false);

/// How many times this process has called operator new.
size_t allocationCount();

std::string readFile(const std::filesystem::path &file);

class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path &path() const { return path_; }
  /// Returns the file's path.
  std::filesystem::path write(const std::string &name, std::string_view contents) const;

private:
  std::filesystem::path path_;
};

/// Sets an environment variable, or unsets it for null, until the end of the scope.
class ScopedVariable {
public:
  ScopedVariable(const char *name, const char *value);
  ScopedVariable(const ScopedVariable &) = delete;
  ~ScopedVariable();

private:
  const char *name_;
  std::optional<std::string> earlier_;
};

} // namespace tenon::hal::test
