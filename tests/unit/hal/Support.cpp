#include "Support.h"

#include "hal/Files.h"

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>
#include <numeric>

namespace {
std::atomic<size_t> allocations = 0;
} // namespace

// These replace the standard library's in the runtime and the plugins too.
void *operator new(size_t size, const std::nothrow_t &) noexcept {
  ++allocations;
  return std::malloc(std::max<size_t>(size, 1));
}
void *operator new(size_t size) {
  if (void *memory = operator new(size, std::nothrow))
    return memory;
  throw std::bad_alloc();
}
void operator delete(void *memory) noexcept {
  std::free(memory);
}
void operator delete(void *memory, size_t) noexcept {
  std::free(memory);
}

namespace tenon::hal::test {
namespace {

void setVariable(const char *name, const char *value) {
  if (value)
    setenv(name, value, /*replace=*/1);
  else
    unsetenv(name);
}

} // namespace

size_t allocationCount() {
  return allocations;
}

const Registry &testRegistry() {
  static const Registry registry = must(Registry::discover({}, {kTestPlugins}));
  return registry;
}

const Registry &bundledRegistry() {
  static const Registry registry =
      must(Registry::discover({}, {Registry::defaultDirectories().front()}));
  return registry;
}

Tensor int32Tensor(const std::vector<int32_t> &values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {{TENON_TYPE_I32, {std::ssize(values)}}, {bytes.begin(), bytes.end()}};
}

std::vector<int32_t> int32Values(std::span<const std::byte> bytes) {
  std::vector<int32_t> values(bytes.size() / sizeof(int32_t));
  std::ranges::copy(bytes, reinterpret_cast<std::byte *>(values.data()));
  return values;
}

Program twoDeviceProgram(const std::string &first, const std::string &second) {
  alignas(64) static constexpr std::array<int32_t, 4> kConstant{10, 20, 30, 40};
  constexpr uint64_t kSize = sizeof(kConstant);
  const auto slot = [](uint32_t device, uint64_t index) {
    return Program::Range{device, std::nullopt, index * 64, kSize};
  };
  const auto constant = [](uint32_t device) { return Program::Range{device, device, 0, kSize}; };
  const TensorType type{TENON_TYPE_I32, {4}};

  Program program;
  for (const std::string &variant : {first, second}) {
    const auto device = static_cast<uint32_t>(program.devices.size());
    program.devices.push_back(
        {"fake", "1.2", must(testRegistry().resolve("fake:" + variant)).machine, 256});
    program.executables.push_back({device, bytesOf("add")});
    program.constants.push_back({device, std::as_bytes(std::span(kConstant))});
  }
  program.inputs = {{"x", type, {slot(0, 0), slot(1, 0)}}};
  program.steps = {
      Program::Launch{0, {slot(0, 0), constant(0)}, {slot(0, 1)}},
      Program::Transfer{slot(0, 1), slot(1, 1)},
      Program::Launch{1, {slot(1, 1), slot(1, 0), constant(1)}, {slot(1, 2)}},
      Program::Transfer{slot(1, 2), slot(0, 0)},
  };
  program.outputs = {{"y", type, slot(0, 0)}};
  return program;
}

Program loopProgram(const std::string &first, const std::string &second) {
  const auto at = [](uint32_t device, uint64_t offset, uint64_t size) {
    return Program::Range{device, std::nullopt, offset, size};
  };
  const TensorType matrix{TENON_TYPE_I32, {2, 4}};
  const Program::Range row = at(1, 0, 16);
  const Program::Range rows = at(0, 64, 8);
  const Program::Range columns = at(1, 64, 8);

  Program program = twoDeviceProgram(first, second);
  program.symbols = {{1, {rows}}, {0, {columns}}};
  program.inputs = {{"x", matrix, {at(1, 0, 32)}, std::nullopt, {{0, 0}, {1, 1}}},
                    {"again", {TENON_TYPE_BOOL, {4}}, {at(0, 0, 4)}},
                    {"ok", {TENON_TYPE_BOOL, {}}, {at(1, 128, 1)}}};
  program.steps = {
      Program::Branch{at(0, 0, 1), 5},
      Program::Launch{1, {row, {1, 1, 0, 16}}, {row}, {{"sum", "Add", "net.py:3"}}, 9},
      Program::Transfer{at(0, 1, 3), at(0, 128, 3)},
      Program::Transfer{at(0, 128, 3), at(0, 0, 3)},
      Program::Jump{0},
      Program::Check{at(1, 128, 1), "no"},
  };
  program.outputs = {{"y", matrix, at(1, 0, 32), {{0, rows}, {1, columns}}}};
  return program;
}

Program oneKernelProgram(const std::string &variant, std::string_view kernel, int64_t size,
                         bool isInPlace) {
  const TensorType type{TENON_TYPE_I32, {size}};
  const Program::Range x{0, std::nullopt, 0, type.byteSize()};
  const Program::Range y{0, std::nullopt, isInPlace ? 0 : x.size, x.size};
  Program program{.targets = {"fake:" + variant}};
  program.devices = {
      {"fake", "1.2", must(testRegistry().resolve("fake:" + variant)).machine, 2 * x.size}};
  program.executables = {{0, bytesOf(kernel)}};
  program.inputs = {{"x", type, {x}}};
  program.steps = {Program::Launch{0, {x, x}, {y}}};
  program.outputs = {{"y", type, y}};
  return program;
}

std::vector<Tensor> loopInputs(const Shape &shape, size_t trips, bool ok) {
  std::vector<int32_t> values(shape[0] * shape[1]);
  std::iota(values.begin(), values.end(), 1);
  Tensor x = int32Tensor(values);
  x.type.shape = shape;
  Tensor again{{TENON_TYPE_BOOL, {4}}, std::vector<std::byte>(4)};
  std::fill_n(again.data.begin(), trips, std::byte{1});
  return {x, again, {{TENON_TYPE_BOOL, {}}, {static_cast<std::byte>(ok)}}};
}

std::string readFile(const std::filesystem::path &file) {
  return std::string(must(mapFile(file)).text());
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tenon-test-XXXXXX";
  if (!mkdtemp(name.data()))
    throw std::runtime_error("cannot make a temporary folder");
  path_ = name;
}

std::filesystem::path TemporaryFolder::write(const std::string &name,
                                             std::string_view contents) const {
  std::filesystem::remove(path_ / name);
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

ScopedVariable::ScopedVariable(const char *name, const char *value) : name_(name) {
  if (const char *earlier = std::getenv(name))
    earlier_ = earlier;
  setVariable(name, value);
}

ScopedVariable::~ScopedVariable() {
  setVariable(name_, earlier_ ? earlier_->c_str() : nullptr);
}

} // namespace tenon::hal::test
