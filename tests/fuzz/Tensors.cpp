// Reads the input as a tensor file. What is accepted must be whole, and survive being written.
#include "tests/fuzz/Fuzzing.h"
#include "tools/tenon/Elements.h"
#include "tools/tenon/Npy.h"
#include "tools/tenon/OnnxTensor.h"
#include "tools/tenon/TensorFiles.h"

using namespace tenon;
using fuzz::require;

namespace {

/// An archive can hold far more than its size, and the checks below take long.
constexpr size_t kMostCheckedBytes = 256;

std::string nameFor(std::span<const uint8_t> bytes) {
  const uint8_t first = bytes.empty() ? 0 : bytes.front();
  return first == 'P' ? "tensors.npz" : first == 0x93 ? "tensor.npy" : "tensor.pb";
}

bool isSame(const hal::Result<hal::Tensor> &read, const hal::Tensor &written) {
  return read && read->type == written.type && read->data == written.data;
}

void check(const hal::Tensor &tensor) {
  require(tensor.type.isValid() && tensor.data.size() == tensor.type.byteSize(),
          "a tensor has the bytes of its type");
  if (tensor.data.size() > kMostCheckedBytes)
    return;
  require(isSame(cli::encodeOnnxTensor(tensor, "x").and_then(cli::decodeOnnxTensor), tensor),
          "a .pb file gives back what was written");
  if (const hal::Result<std::string> file = cli::encodeNpy(tensor))
    require(isSame(cli::decodeNpy(*file), tensor), "an .npy file gives back what was written");
  for (TenonElementType element = TENON_TYPE_BOOL; hal::elementSize(element) != 0; ++element)
    if (const hal::Result<hal::Tensor> converted = cli::convertElements(tensor, element))
      require(cli::convertElements(*converted, tensor.type.element).has_value(),
              "a conversion can be undone");
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const fuzz::InputFile file(nameFor({data, size}), {data, size});
  const hal::Result<std::vector<cli::StoredTensor>> tensors = cli::readTensors(file.path());
  if (!tensors)
    return 0;
  for (const cli::StoredTensor &stored : *tensors)
    check(stored.tensor);
  return 0;
}
