#include "tools/tenon/TestCase.h"

#include "hal/Files.h"
#include "tools/tenon/Elements.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/TensorFiles.h"

#include <algorithm>
#include <cmath>

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

/// Reads PREFIX_0.pb, PREFIX_1.pb and so on, as long as they exist.
hal::Result<std::vector<Argument>> readNumbered(const fs::path &folder, std::string_view prefix,
                                                const hal::DeclaredTensors &declared) {
  std::vector<Argument> tensors;
  for (size_t index = 0;; ++index) {
    fs::path file = folder / fmt::format("{}_{}.pb", prefix, index);
    if (!fs::exists(file))
      return tensors;
    TENON_TRY_ASSIGN(hal::Tensor tensor, readTensor(file));
    // Older releases of ONNX wrote their cases through NumPy, with bfloat16's bits as uint16.
    if (index < declared.size() && declared[index].element == TENON_TYPE_BF16 &&
        tensor.type.element == TENON_TYPE_U16)
      tensor.type.element = TENON_TYPE_BF16;
    tensors.push_back({std::nullopt, file.string(), std::move(tensor)});
  }
}

hal::Result<DataSet> readDataSet(const fs::path &folder, const hal::Signature &signature) {
  DataSet dataSet{folder.filename().string()};
  TENON_TRY_ASSIGN(dataSet.inputs, readNumbered(folder, "input", signature.inputs));
  TENON_TRY_ASSIGN(std::vector<Argument> outputs,
                   readNumbered(folder, "output", signature.outputs));
  if (dataSet.inputs.size() != signature.inputs.size() ||
      outputs.size() != signature.outputs.size())
    return hal::fail("{} has {} and {}, but the model has {} and {}", dataSet.name,
                     countOf(dataSet.inputs.size(), "input"), countOf(outputs.size(), "output"),
                     signature.inputs.size(), signature.outputs.size());
  for (Argument &output : outputs)
    dataSet.outputs.push_back(std::move(output.tensor));
  return dataSet;
}

bool isClose(long double actual, long double expected, const Tolerance &tolerance) {
  if (!std::isfinite(expected))
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

} // namespace

hal::Result<Tolerance> readTolerance(const fs::path &folder) {
  Tolerance defaults;
  fs::path file = folder / "data.json";
  if (!fs::exists(file))
    return defaults;
  TENON_TRY_ASSIGN(hal::MappedFile mapped, hal::mapFile(file));
  try {
    Json data = Json::parse(mapped.text());
    return Tolerance{data.value("rtol", defaults.relative), data.value("atol", defaults.absolute)};
  } catch (const Json::exception &error) {
    return hal::fail("cannot read '{}': {}", file.string(), error.what());
  }
}

hal::Result<std::vector<DataSet>> readDataSets(const fs::path &folder,
                                               const hal::Signature &signature) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (entry.is_directory() && entry.path().filename().string().starts_with("test_data_set_"))
      paths.push_back(entry.path());
  if (paths.empty())
    return hal::fail("it has no test_data_set_N folder");
  std::ranges::sort(paths);

  std::vector<DataSet> dataSets;
  for (const fs::path &path : paths) {
    TENON_TRY_ASSIGN(dataSets.emplace_back(), readDataSet(path, signature));
  }
  return dataSets;
}

std::optional<std::string> findMismatch(const hal::Tensor &actual, const hal::Tensor &expected,
                                        Tolerance tolerance) {
  if (actual.type != expected.type)
    return fmt::format("is {}, but should be {}", actual.type.str(), expected.type.str());
  if (!isFloat(expected.type.element))
    tolerance = {0, 0};
  // As in ONNX's runner: one step of a bfloat16 already exceeds the default.
  if (expected.type.element == TENON_TYPE_BF16)
    tolerance.relative = std::max(tolerance.relative, 0x1p-6);

  int64_t count = expected.type.elementCount();
  int64_t wrongCount = 0;
  int64_t first = 0;
  for (int64_t index = 0; index < count; ++index)
    if (!isClose(loadElement(actual, index), loadElement(expected, index), tolerance) &&
        wrongCount++ == 0)
      first = index;
  if (wrongCount == 0)
    return std::nullopt;
  return fmt::format("differs in {} of {}: element {} is {}, but should be {}", wrongCount,
                     countOf(count, "value"), first, formatElement(actual, first),
                     formatElement(expected, first));
}

} // namespace tenon::cli
