// What the fuzzers share.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

namespace tenon::fuzz {

/// Ends the run as a finding unless `holds`.
inline void require(bool holds, const char *property) {
  if (holds)
    return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

/// A file with the fuzzer's input, alone in its folder, so that a model finds no external data.
class InputFile {
public:
  InputFile(const std::string &name, std::span<const uint8_t> bytes)
      : path_(std::filesystem::temp_directory_path() / ("tenon-fuzz-" + std::to_string(getpid())) /
              name) {
    std::filesystem::create_directory(path_.parent_path());
    std::ofstream stream(path_, std::ios::binary);
    stream.write(reinterpret_cast<const char *>(bytes.data()), std::ssize(bytes));
    require(stream.flush().good(), "the input can be written to a file");
  }
  InputFile(const InputFile &) = delete;
  InputFile &operator=(const InputFile &) = delete;
  ~InputFile() {
    std::error_code ignored;
    std::filesystem::remove_all(path_.parent_path(), ignored);
  }

  const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
};

} // namespace tenon::fuzz
