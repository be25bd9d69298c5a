#include "core/import/Inputs.h"

#include "core/import/ElementTypes.h"
#include "core/import/Refusal.h"
#include "core/target/Types.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

using namespace mlir;

namespace tenon::importer {
namespace {

using hal::SizeRange;

/// "[batch, 3, ?]".
std::string describeDeclared(ArrayRef<hal::Dimension> shape) {
  auto words = llvm::map_to_vector(shape, [](const hal::Dimension &dimension) -> std::string {
    if (dimension.size)
      return std::to_string(*dimension.size);
    return dimension.symbol.empty() ? "?" : dimension.symbol;
  });
  return "[" + llvm::join(words, ", ") + "]";
}

/// "1..512", or "37".
std::string describeRange(SizeRange range) {
  return (range.least == range.bound ? "" : std::to_string(range.least) + "..") +
         std::to_string(range.bound);
}

SmallVector<SizeRange> rangesOf(const hal::InputBinding &binding) {
  SmallVector<SizeRange> ranges;
  for (auto [axis, most] : llvm::enumerate(binding.shape))
    ranges.push_back({axis < binding.least.size() ? binding.least[axis] : most, most});
  return ranges;
}

/// Decides the shape of each input in turn.
class ShapeBinder {
public:
  explicit ShapeBinder(Location location) : location_(location) {}

  FailureOr<Shape> bind(const hal::DeclaredTensor &input, const hal::InputBinding &binding);
  FailureOr<Shape> infer(const hal::DeclaredTensor &input) const;
  std::vector<SizeRange> symbols() const { return symbols_; }

private:
  /// The size of the dimensions that share a name, and the input that decided it.
  struct Named {
    Extent extent;
    SizeRange range;
    StringRef input;
  };

  LogicalResult check(const hal::DeclaredTensor &input, const hal::InputBinding &binding) const;
  Extent extentFor(SizeRange range);

  Location location_;
  std::vector<SizeRange> symbols_;
  llvm::StringMap<Named> named_;
};

LogicalResult ShapeBinder::check(const hal::DeclaredTensor &input,
                                 const hal::InputBinding &binding) const {
  SmallVector<SizeRange> ranges = rangesOf(binding);
  std::string given = llvm::join(llvm::map_to_vector(ranges, describeRange), ", ");
  auto isEmpty = [](SizeRange range) { return range.least < 0 || range.least > range.bound; };
  if (!binding.least.empty() && llvm::any_of(ranges, isEmpty))
    return refuse(location_, "input '{0}' has the shape [{1}], with a negative or empty range",
                  input.name, given);
  hal::TensorType expected{input.element, binding.shape};
  if (binding.value && binding.least.empty() && binding.value->type != expected)
    return refuse(location_, "input '{0}' must be {1}, but was given {2}", input.name,
                  expected.str(), binding.value->type.str());
  auto fits = [](const hal::Dimension &dimension, SizeRange range) {
    return !dimension.size || (dimension.size == range.least && dimension.size == range.bound);
  };
  if (input.shape && !std::ranges::equal(*input.shape, ranges, fits))
    return refuse(location_, "input '{0}' must have the shape {1}, but was given [{2}]", input.name,
                  describeDeclared(*input.shape), given);
  return success();
}

Extent ShapeBinder::extentFor(SizeRange range) {
  if (range.least == range.bound)
    return range.bound;
  symbols_.push_back(range);
  return {getAffineSymbolExpr(symbols_.size() - 1, location_.getContext()), range.bound};
}

FailureOr<Shape> ShapeBinder::bind(const hal::DeclaredTensor &input,
                                   const hal::InputBinding &binding) {
  if (failed(check(input, binding)))
    return failure();
  Shape shape;
  for (auto [axis, range] : llvm::enumerate(rangesOf(binding))) {
    StringRef name = input.shape ? StringRef((*input.shape)[axis].symbol) : "";
    if (name.empty()) {
      shape.push_back(extentFor(range));
      continue;
    }
    if (!named_.contains(name))
      named_[name] = {extentFor(range), range, input.name};
    const Named &first = named_[name];
    bool isOneOfThem = range.least == range.bound && first.range.contains(range.bound);
    if (!isOneOfThem && range != first.range)
      return refuse(location_, "dimension '{0}' is {1} in input '{2}', but {3} in input '{4}'",
                    name, describeRange(first.range), first.input, describeRange(range),
                    input.name);
    shape.push_back(first.extent);
  }
  return shape;
}

FailureOr<Shape> ShapeBinder::infer(const hal::DeclaredTensor &input) const {
  if (!input.shape)
    return refuse(location_, "input '{0}' has no declared shape: give one with --shape {0}=...",
                  input.name);
  Shape shape;
  bool isComplete = true;
  for (const hal::Dimension &dimension : *input.shape) {
    auto named = named_.find(dimension.symbol);
    isComplete &= dimension.size || named != named_.end();
    shape.push_back(dimension.size ? *dimension.size
                                   : (named != named_.end() ? named->second.extent : 1));
  }
  if (!isComplete)
    return refuse(location_,
                  "input '{0}' has the shape {1}, which is not fixed: give its sizes, as in "
                  "--shape {0}={2}",
                  input.name, describeDeclared(*input.shape), describe(shape.bounds()));
  return shape;
}

} // namespace

FailureOr<BoundInputs> bindInputs(ArrayRef<hal::DeclaredTensor> declared,
                                  ArrayRef<hal::InputBinding> bindings, Location location) {
  ShapeBinder binder(location);
  llvm::StringMap<std::pair<Shape, const hal::Tensor *>> bound;
  // Ranges come first, so that a size in one of them does not fix its name.
  auto ordered = llvm::to_vector(llvm::make_pointer_range(bindings));
  llvm::sort(ordered, [](const hal::InputBinding *a, const hal::InputBinding *b) {
    return std::pair(a->least.empty(), a) < std::pair(b->least.empty(), b);
  });
  for (const hal::InputBinding *binding : ordered) {
    const auto *input = std::ranges::find(declared, binding->name, &hal::DeclaredTensor::name);
    if (input == declared.end()) {
      auto names = llvm::map_to_vector(declared, [](const auto &other) { return other.name; });
      return refuse(location, "the model has no input '{0}': its inputs are [{1}]", binding->name,
                    llvm::join(names, ", "));
    }
    if (bound.contains(binding->name))
      return refuse(location, "input '{0}' was given twice", binding->name);
    FailureOr<Shape> shape = binder.bind(*input, *binding);
    if (failed(shape))
      return failure();
    bool hasValue = binding->value && Shape(binding->value->type.shape) == *shape;
    bound[binding->name] = {*shape, hasValue ? binding->value : nullptr};
  }

  BoundInputs inputs{.symbols = binder.symbols()};
  for (const hal::DeclaredTensor &input : declared) {
    auto [given, value] = bound.lookup(input.name);
    FailureOr<Shape> shape = bound.contains(input.name) ? given : binder.infer(input);
    if (failed(shape))
      return failure();
    if (!isReasonable(shape->bounds()))
      return refuse(location, "input '{0}' has the shape {1}, which is negative or too large",
                    input.name, describe(*shape));
    Type element = toMlirType(location.getContext(), input.element);
    inputs.tensors.push_back({input.name, tn::tensorOf(*shape, element), value});
  }
  return inputs;
}

} // namespace tenon::importer
