#include "hal/Arguments.h"

#include "hal/Declarations.h"

#include <algorithm>

namespace tenon::hal {
namespace {

using Sizes = std::span<const int64_t>;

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
  if (given.data.size() != given.type.byteSize())
    return fail("input '{}' has {} bytes, but {} takes {}", wanted.name, given.data.size(),
                given.type.str(), given.type.byteSize());
  if (wanted.requiredValue && given.data != *wanted.requiredValue)
    return fail("input '{}' decides a shape, and the model was compiled for another value of it",
                wanted.name);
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

/// Calls `visit(first, count)`, in order, for each stretch of elements that is contiguous in
/// storage. `outer` is the row-major position among the dimensions that were left off in front.
void forEachStretch(Sizes sizes, Sizes bounds, int64_t outer, const auto &visit) {
  if (sizes.empty())
    return visit(outer, 1);
  if (std::ranges::equal(sizes.subspan(1), bounds.subspan(1))) {
    int64_t row = 1;
    for (const int64_t size : sizes.subspan(1))
      row *= size;
    return visit(outer * bounds.front() * row, sizes.front() * row);
  }
  for (int64_t index = 0; index < sizes.front(); ++index)
    forEachStretch(sizes.subspan(1), bounds.subspan(1), outer * bounds.front() + index, visit);
}

} // namespace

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

int64_t symbolValue(const Program &program, std::span<const Tensor> inputs, uint32_t symbol) {
  const InputAxis first = firstAxisOf(program, symbol);
  return inputs[first.input].type.shape[first.axis];
}

void storeAtBounds(const Tensor &tensor, const Shape &bounds, std::byte *storage) {
  const size_t width = elementSize(tensor.type.element);
  const std::byte *next = tensor.data.data();
  forEachStretch(tensor.type.shape, bounds, 0, [&](int64_t first, int64_t count) {
    std::copy_n(next, count * width, storage + first * width);
    next += count * width;
  });
}

void loadFromBounds(Tensor &tensor, const Shape &bounds, const std::byte *storage) {
  const size_t width = elementSize(tensor.type.element);
  tensor.data.clear();
  forEachStretch(tensor.type.shape, bounds, 0, [&](int64_t first, int64_t count) {
    tensor.data.insert(tensor.data.end(), storage + first * width,
                       storage + (first + count) * width);
  });
}

} // namespace tenon::hal
