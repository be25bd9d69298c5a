#include "tools/tenon/Inputs.h"

#include "tools/tenon/Elements.h"
#include "tools/tenon/TensorFiles.h"
#include "tools/tenon/Untrusted.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <random>

namespace tenon::cli {
namespace {

/// Splits NAME=FILE. Names and paths may both contain '=', so what exists decides where.
std::pair<std::optional<std::string>, std::string> splitOption(const hal::DeclaredTensors &inputs,
                                                               const std::string &option) {
  constexpr size_t kNone = std::string::npos;
  size_t first = option.find('=');
  for (size_t equals = first; equals != kNone; equals = option.find('=', equals + 1))
    if (findInput(inputs, option.substr(0, equals)))
      return {option.substr(0, equals), option.substr(equals + 1)};
  std::error_code ignored;
  if (first == kNone || std::filesystem::exists(option, ignored))
    return {std::nullopt, option};
  return {option.substr(0, first), option.substr(first + 1)};
}

/// The tensor that NAME=FILE means: the file's only one, or the one of that name.
hal::Result<hal::Tensor> select(std::vector<StoredTensor> tensors, const std::string &name,
                                const std::string &file) {
  auto found =
      tensors.size() == 1 ? tensors.begin() : std::ranges::find(tensors, name, &StoredTensor::name);
  if (found == tensors.end())
    return hal::fail("'{}' holds {} arrays, and none is named '{}'", file, tensors.size(), name);
  return std::move(found->tensor);
}

/// Floats are in [-1, 1). Integers are 0 or 1, which are safe as indices and as masks.
hal::Tensor randomTensor(const hal::TensorType &type, std::mt19937 &generator) {
  hal::Tensor tensor{type, std::vector<std::byte>(type.byteSize())};
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (int64_t index = 0, count = type.elementCount(); index < count; ++index) {
    float value = uniform(generator);
    storeElement(tensor, index, isFloat(type.element) ? value : value >= 0);
  }
  return tensor;
}

/// Matches tensors to a model's inputs.
class Binder {
public:
  explicit Binder(hal::DeclaredTensors inputs)
      : inputs_(std::move(inputs)), tensors_(inputs_.size()) {}

  /// Moves the tensor out of `argument`.
  hal::Result<> bind(Argument &argument) {
    TENON_TRY_ASSIGN(size_t index, positionOf(argument));
    const hal::DeclaredTensor &input = inputs_[index];
    if (tensors_[index])
      return hal::fail("input '{}' is given twice", input.name);
    std::string mismatch =
        fmt::format("input '{}' must be {}, but '{}' holds {}", input.name, describeType(input),
                    argument.file, argument.tensor.type.str());
    // NumPy picks a type unless told one, whereas an ONNX tensor's is deliberate.
    if (argument.tensor.type.element != input.element) {
      if (argument.file.ends_with(".pb"))
        return hal::fail("{}", mismatch);
      TENON_TRY_ASSIGN(
          argument.tensor,
          hal::withContext(convertElements(argument.tensor, input.element), "{}", mismatch));
    }
    if (!fixShape(inputs_, index, argument.tensor.type.shape))
      return hal::fail("{}", mismatch);
    tensors_[index] = std::move(argument.tensor);
    return {};
  }

  /// A size that nothing has fixed becomes its bound, or else 1.
  hal::Result<> fillWithRandomValues() {
    std::mt19937 generator; // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const hal::DeclaredTensor &input = inputs_[index];
      if (tensors_[index])
        continue;
      if (!input.shape)
        return hal::fail("input '{0}' has no declared shape; give one with --shape {0}=SHAPE",
                         input.name);
      hal::Shape shape;
      for (const hal::Dimension &dimension : *input.shape)
        shape.push_back(dimension.range ? dimension.range->bound : dimension.size.value_or(1));
      TENON_TRY_ASSIGN(
          hal::TensorType type,
          hal::withContext(hal::checkedType(input.element, shape), "input '{}'", input.name));
      tensors_[index] = randomTensor(type, generator);
    }
    return {};
  }

  hal::Result<std::vector<hal::Tensor>> finish() && {
    std::vector<hal::Tensor> tensors;
    std::vector<std::string> missing;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      if (tensors_[index])
        tensors.push_back(*std::move(tensors_[index]));
      else
        missing.push_back(
            fmt::format("'{}' ({})", inputs_[index].name, describeType(inputs_[index])));
    }
    if (!missing.empty())
      return hal::fail("missing input {}; use --input NAME=FILE or --random-inputs",
                       fmt::join(missing, ", "));
    return tensors;
  }

private:
  hal::Result<size_t> positionOf(const Argument &argument) const {
    if (argument.name)
      return findInput(inputs_, *argument.name);
    auto free = std::ranges::find_if(tensors_, [](const auto &tensor) { return !tensor; });
    if (free == tensors_.end())
      return hal::fail("'{}' is one input too many; {}", argument.file, listInputs(inputs_));
    return free - tensors_.begin();
  }

  hal::DeclaredTensors inputs_;
  std::vector<std::optional<hal::Tensor>> tensors_;
};

hal::Result<std::vector<Argument>> readArguments(const hal::DeclaredTensors &inputs,
                                                 std::span<const std::string> options) {
  std::vector<Argument> arguments;
  for (const std::string &option : options) {
    auto [name, file] = splitOption(inputs, option);
    TENON_TRY_ASSIGN(std::vector<StoredTensor> tensors, readTensors(file));
    if (name) {
      TENON_TRY_ASSIGN(hal::Tensor tensor, select(std::move(tensors), *name, file));
      arguments.push_back({name, file, std::move(tensor)});
      continue;
    }
    for (StoredTensor &stored : tensors)
      arguments.push_back({stored.name, file, std::move(stored.tensor)});
  }
  return arguments;
}

} // namespace

hal::Result<std::vector<hal::Tensor>> bindInputs(hal::DeclaredTensors inputs,
                                                 std::vector<Argument> arguments, bool random) {
  Binder binder(std::move(inputs));
  for (bool named : {true, false})
    for (Argument &argument : arguments)
      if (argument.name.has_value() == named)
        TENON_TRY(binder.bind(argument));
  if (random)
    TENON_TRY(binder.fillWithRandomValues());
  return std::move(binder).finish();
}

hal::Result<std::vector<hal::Tensor>> gatherInputs(std::span<const hal::DeclaredTensors> inputSets,
                                                   std::span<const std::string> options,
                                                   bool random) {
  TENON_TRY_ASSIGN(std::vector<Argument> arguments, readArguments(inputSets.front(), options));
  if (inputSets.size() == 1)
    return bindInputs(inputSets.front(), std::move(arguments), random);
  std::string causes;
  for (const hal::DeclaredTensors &inputs : inputSets) {
    hal::Result<std::vector<hal::Tensor>> tensors = bindInputs(inputs, arguments, random);
    if (tensors)
      return tensors;
    causes += "\n  " + tensors.error().message;
  }
  return hal::fail("the inputs fit no variant{}", causes);
}

} // namespace tenon::cli
