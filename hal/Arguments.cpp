#include "hal/Arguments.h"

#include "hal/Declarations.h"
#include "hal/Storage.h"

#include <algorithm>

namespace tenon::hal {
namespace {

/// The smallest size that a dimension of an input may have.
int64_t leastSize(const Program &program, const Program::Input &input, size_t axis) {
  const auto bounded = std::ranges::find(input.boundedAxes, axis, &Program::BoundedAxis::axis);
  return bounded == input.boundedAxes.end() ? input.type.shape[axis]
                                            : program.symbols[bounded->symbol].least;
}

bool fits(const Program &program, const Program::Input &wanted, const TensorType &given) {
  const Shape &bounds = wanted.type.shape;
  if (given.element != wanted.type.element || given.shape.size() != bounds.size())
    return false;
  for (size_t axis = 0; axis < bounds.size(); ++axis)
    if (given.shape[axis] < leastSize(program, wanted, axis) || given.shape[axis] > bounds[axis])
      return false;
  return true;
}

Result<> checkInput(const Program &program, const Program::Input &wanted, const Tensor &given) {
  if (!fits(program, wanted, given.type))
    return fail("input '{}' must be {}, not {}", wanted.name,
                describeType(declare(program, wanted)), given.type.str());
  TENON_TRY(checkElements(wanted.name, given));
  if (!wanted.requiredValue)
    return {};
  Tensor copy;
  if (isOnDevice(given)) {
    TENON_TRY_ASSIGN(copy, copyToHost(given));
  }
  if (!std::ranges::equal(hostBytes(isOnDevice(given) ? copy : given), *wanted.requiredValue))
    return fail("input '{}' decides a shape, and the model was compiled for another value of it",
                wanted.name);
  return {};
}

Result<> checkOutput(const Program::Output &wanted, const Tensor &given) {
  if (!given.storage || given.storage->kind() != Storage::Kind::Borrowed)
    return {};
  if (given.type.element != wanted.type.element)
    return fail("output '{}' is {}, but its buffer holds {}", wanted.name,
                elementName(wanted.type.element), elementName(given.type.element));
  if (wanted.extents.empty() && !given.storage->holds(wanted.type))
    return fail("output '{}' is {} and takes {} bytes, but its buffer has {}", wanted.name,
                wanted.type.str(), wanted.type.byteSize(), given.storage->host().size());
  return {};
}

struct InputAxis {
  size_t input;
  uint32_t axis;
};

/// In a verified program, each symbol has one.
InputAxis firstAxisOf(const Program &program, uint32_t symbol) {
  for (size_t input = 0;; ++input)
    for (const Program::BoundedAxis &bounded : program.inputs[input].boundedAxes)
      if (bounded.symbol == symbol)
        return {input, bounded.axis};
}

Result<> checkSymbols(const Program &program, std::span<const Tensor> inputs, size_t input) {
  for (const auto &[axis, symbol] : program.inputs[input].boundedAxes) {
    const InputAxis first = firstAxisOf(program, symbol);
    const int64_t wanted = inputs[first.input].type.shape[first.axis];
    if (const int64_t size = inputs[input].type.shape[axis]; size != wanted)
      return fail("dimension {} of input '{}' is {}, but must equal dimension {} of input '{}', "
                  "which is {}",
                  axis, program.inputs[input].name, size, first.axis,
                  program.inputs[first.input].name, wanted);
  }
  return {};
}

} // namespace

Result<> checkElements(std::string_view input, const Tensor &tensor) {
  if (tensor.storage && !tensor.storage->holds(tensor.type))
    return fail("input '{}' was left incomplete by a run that failed", input);
  if (!tensor.storage && tensor.data.size() != tensor.type.byteSize())
    return fail("input '{}' has {} bytes, but {} takes {}", input, tensor.data.size(),
                tensor.type.str(), tensor.type.byteSize());
  return {};
}

Result<> checkInputs(const Program &program, std::span<const Tensor> inputs) {
  if (inputs.size() < program.inputs.size())
    return fail("input '{}' is missing", program.inputs[inputs.size()].name);
  if (inputs.size() > program.inputs.size())
    return fail("too many inputs: {} for a model that takes {}", inputs.size(),
                program.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    TENON_TRY(checkInput(program, program.inputs[index], inputs[index]));
    TENON_TRY(checkSymbols(program, inputs, index));
  }
  return {};
}

bool takesInputs(const Program &program, std::span<const Tensor> inputs) {
  const auto hasType = [&](const Program::Input &wanted, const Tensor &given) {
    return fits(program, wanted, given.type);
  };
  return std::ranges::equal(program.inputs, inputs, hasType) && checkInputs(program, inputs);
}

Result<> checkOutputs(const Program &program, std::span<const Tensor> outputs) {
  for (size_t index = 0; index < std::min(outputs.size(), program.outputs.size()); ++index) {
    TENON_TRY(checkOutput(program.outputs[index], outputs[index]));
    if (countOverlaps(outputs[index], outputs.first(index)) != 0)
      return fail("output '{}' shares memory with an earlier one", program.outputs[index].name);
  }
  return {};
}

size_t countOverlaps(const Tensor &tensor, std::span<const Tensor> tensors) {
  return std::ranges::count_if(tensors, [&](const Tensor &other) {
    return tensor.storage && other.storage && tensor.storage->overlaps(*other.storage);
  });
}

bool overwritesInput(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  return std::ranges::any_of(
      outputs, [&](const Tensor &output) { return countOverlaps(output, inputs) != 0; });
}

int64_t symbolValue(const Program &program, std::span<const Tensor> inputs, uint32_t symbol) {
  const InputAxis first = firstAxisOf(program, symbol);
  return inputs[first.input].type.shape[first.axis];
}

} // namespace tenon::hal
