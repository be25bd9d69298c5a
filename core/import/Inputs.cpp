#include "core/import/Inputs.h"

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"
#include "core/target/Types.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

using namespace mlir;

namespace tenon::importer {
namespace {

/// A symbol's size, and the input that decided it.
struct SymbolSize {
  int64_t size;
  StringRef input;
};

using Symbols = llvm::StringMap<SymbolSize>;

/// "[batch, 3, ?]".
std::string describeDeclared(ArrayRef<hal::Dimension> shape) {
  auto words = llvm::map_to_vector(shape, [](const hal::Dimension &dimension) -> std::string {
    if (dimension.size)
      return std::to_string(*dimension.size);
    return dimension.symbol.empty() ? "?" : dimension.symbol;
  });
  return "[" + llvm::join(words, ", ") + "]";
}

bool fits(const hal::Dimension &dimension, int64_t size) {
  return dimension.size.value_or(size) == size;
}

LogicalResult checkBinding(const hal::DeclaredTensor &input, const hal::InputBinding &binding,
                           Symbols &symbols, Location location) {
  hal::TensorType expected{input.element, binding.shape};
  if (binding.value && binding.value->type != expected)
    return refuse(location, "input '{0}' must be {1}, but was given {2}", input.name,
                  expected.str(), binding.value->type.str());
  if (!input.shape)
    return success();
  if (!std::ranges::equal(*input.shape, binding.shape, fits))
    return refuse(location, "input '{0}' must have the shape {1}, but was given [{2}]", input.name,
                  describeDeclared(*input.shape), llvm::iterator_range(binding.shape));

  for (auto [dimension, size] : llvm::zip_equal(*input.shape, binding.shape)) {
    if (dimension.symbol.empty())
      continue;
    SymbolSize first =
        symbols.try_emplace(dimension.symbol, SymbolSize{size, input.name}).first->second;
    if (first.size != size)
      return refuse(location, "dimension '{0}' is {1} in input '{2}', but {3} in input '{4}'",
                    dimension.symbol, first.size, first.input, size, input.name);
  }
  return success();
}

FailureOr<hal::Shape> inferShape(const hal::DeclaredTensor &input, const Symbols &symbols,
                                 Location location) {
  if (!input.shape)
    return refuse(location, "input '{0}' has no declared shape: give one with --shape {0}=...",
                  input.name);
  hal::Shape shape;
  bool isComplete = true;
  for (const hal::Dimension &dimension : *input.shape) {
    auto symbol = symbols.find(dimension.symbol);
    isComplete &= dimension.size || symbol != symbols.end();
    shape.push_back(dimension.size.value_or(symbol != symbols.end() ? symbol->second.size : 1));
  }
  if (!isComplete)
    return refuse(location,
                  "input '{0}' has the shape {1}, which is not fixed: give its sizes, as in "
                  "--shape {0}={2}",
                  input.name, describeDeclared(*input.shape), describe(shape));
  return shape;
}

} // namespace

FailureOr<std::vector<BoundInput>> bindInputs(ArrayRef<hal::DeclaredTensor> declared,
                                              ArrayRef<hal::InputBinding> bindings,
                                              Location location) {
  Symbols symbols;
  llvm::StringMap<const hal::InputBinding *> bound;
  for (const hal::InputBinding &binding : bindings) {
    const auto *input = std::ranges::find(declared, binding.name, &hal::DeclaredTensor::name);
    if (input == declared.end()) {
      auto names = llvm::map_to_vector(declared, [](const auto &other) { return other.name; });
      return refuse(location, "the model has no input '{0}': its inputs are [{1}]", binding.name,
                    llvm::join(names, ", "));
    }
    if (!bound.try_emplace(binding.name, &binding).second)
      return refuse(location, "input '{0}' was given twice", binding.name);
    if (failed(checkBinding(*input, binding, symbols, location)))
      return failure();
  }

  std::vector<BoundInput> inputs;
  for (const hal::DeclaredTensor &input : declared) {
    const hal::InputBinding *binding = bound.lookup(input.name);
    FailureOr<hal::Shape> shape = binding ? binding->shape : inferShape(input, symbols, location);
    if (failed(shape))
      return failure();
    if (!isReasonable(*shape))
      return refuse(location, "input '{0}' has the shape {1}, which is negative or too large",
                    input.name, describe(*shape));
    auto type = RankedTensorType::get(*shape, toMlirType(location.getContext(), input.element));
    inputs.push_back({input.name, type, binding ? binding->value : nullptr});
  }
  return inputs;
}

} // namespace tenon::importer
