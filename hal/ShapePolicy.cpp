#include "hal/ShapePolicy.h"

#include "hal/Arguments.h"
#include "hal/Declarations.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tenon::hal {
namespace {

using Ranges = ShapePolicy::Ranges;

/// A small step first, because memory is planned at the bound and a batch seldom grows far.
constexpr int64_t kFirstBound = 16;
constexpr int64_t kSecondBound = 128;

SizeRange widen(SizeRange seen) {
  const auto power = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(seen.bound)));
  return {std::min<int64_t>(seen.least, 1),
          seen.bound <= kFirstBound ? kFirstBound : std::max(kSecondBound, power)};
}

/// The value nearest to `wanted` that is allowed, given that `allowed` is.
int64_t approach(int64_t allowed, int64_t wanted, const std::function<bool(int64_t)> &isAllowed) {
  if (allowed == wanted || isAllowed(wanted))
    return wanted;
  while (std::abs(wanted - allowed) > 1) {
    const int64_t middle = std::midpoint(allowed, wanted);
    (isAllowed(middle) ? allowed : wanted) = middle;
  }
  return allowed;
}

/// The most of `wanted` that is allowed, or nothing if that would not even cover `seen`.
std::optional<SizeRange> tighten(SizeRange wanted, SizeRange seen,
                                 const std::function<bool(SizeRange)> &isAllowed) {
  if (!isAllowed(seen))
    return std::nullopt;
  const int64_t bound = approach(seen.bound, wanted.bound,
                                 [&](int64_t size) { return isAllowed({seen.least, size}); });
  const int64_t least =
      approach(seen.least, wanted.least, [&](int64_t size) { return isAllowed({size, bound}); });
  return SizeRange{least, bound};
}

/// Bounds one dimension after another, each as widely as the judge allows.
Ranges negotiate(const Ranges &wanted, const Ranges &seen, std::vector<std::string> &notes,
                 const std::function<Result<>(const Ranges &)> &judge) {
  Ranges agreed;
  for (const auto &[name, range] : wanted) {
    const auto propose = [&](SizeRange sizes) {
      agreed[name] = sizes;
      return judge(agreed);
    };
    const Result<> verdict = propose(range);
    if (verdict)
      continue;
    std::string remedy = "so each size is compiled by itself";
    if (const auto allowed = tighten(range, seen.at(name),
                                     [&](SizeRange sizes) { return propose(sizes).has_value(); })) {
      agreed[name] = *allowed;
      remedy = fmt::format("so it is compiled for {}..{}", allowed->least, allowed->bound);
    } else {
      agreed.erase(name);
    }
    notes.push_back(fmt::format("{} cannot range over {}..{}, {}: {}", name, range.least,
                                range.bound, remedy, verdict.error().message));
  }
  return agreed;
}

std::vector<Dimension> dimensionsOf(const DeclaredTensor &input, const Tensor &given) {
  return input.shape.value_or(std::vector<Dimension>(given.type.shape.size()));
}

std::string nameOf(const DeclaredTensor &input, const Dimension &dimension, size_t axis) {
  return dimension.symbol.empty() ? fmt::format("dimension {} of input '{}'", axis, input.name)
                                  : fmt::format("dimension '{}'", dimension.symbol);
}

} // namespace

Result<> ShapePolicy::check(std::span<const Tensor> inputs) const {
  if (inputs.size() != declared_.size())
    return fail("the model takes {} inputs, not {}", declared_.size(), inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const DeclaredTensor &input = declared_[index];
    const TensorType &type = inputs[index].type;
    if (!type.isValid() || !allows(input, type))
      return fail("input '{}' must be {}, not {}", input.name, describeType(input), type.str());
    TENON_TRY(checkElements(input.name, inputs[index]));
  }
  TENON_TRY(openSizes(inputs));
  return {};
}

Result<ShapePolicy::Choice> ShapePolicy::choose(std::span<const Tensor> inputs,
                                                const Judge &judge) {
  TENON_TRY_ASSIGN(Ranges seen, openSizes(inputs));
  Ranges wanted;
  for (auto &[name, sizes] : seen) {
    if (const auto earlier = seen_.find(name); earlier != seen_.end())
      sizes = {std::min(sizes.least, earlier->second.least),
               std::max(sizes.bound, earlier->second.bound)};
    if (sizes.least != sizes.bound && !fixed_.contains(name))
      wanted[name] = widen(sizes);
  }

  Choice choice;
  Ranges guesses = wanted;
  if (!wanted.empty() && !judge(bind(inputs, wanted))) {
    TENON_TRY(judge(bind(inputs, {})));
    guesses = negotiate(wanted, seen, choice.notes,
                        [&](const Ranges &trial) { return judge(bind(inputs, trial)); });
    for (const auto &[name, range] : wanted)
      if (!guesses.contains(name))
        fixed_.insert(name);
  }
  // Dimensions that this call lacks, as an input of another rank may, are remembered too.
  seen.merge(seen_);
  seen_ = std::move(seen);
  choice.bindings = bind(inputs, guesses);
  choice.isGuess = !guesses.empty();
  return choice;
}

ShapePolicy::Bindings ShapePolicy::specialize(std::span<const Tensor> inputs) const {
  Bindings bindings;
  for (const DeclaredTensor &input : declared_)
    bindings.push_back(exactBindingOf(input, inputs[bindings.size()]));
  return bindings;
}

Result<ShapePolicy::Ranges> ShapePolicy::openSizes(std::span<const Tensor> inputs) const {
  Ranges open;
  std::map<std::string, std::pair<int64_t, std::string_view>> firstUses;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const DeclaredTensor &input = declared_[index];
    const std::vector<Dimension> dimensions = dimensionsOf(input, inputs[index]);
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      const std::string name = nameOf(input, dimensions[axis], axis);
      const int64_t size = inputs[index].type.shape[axis];
      const auto [first, where] = firstUses.try_emplace(name, size, input.name).first->second;
      if (first != size)
        return fail("{} is {} in input '{}', but {} in input '{}'", name, first, where, size,
                    input.name);
      if (!dimensions[axis].size && !dimensions[axis].range)
        open[name] = {size, size};
    }
  }
  return open;
}

ShapePolicy::Bindings ShapePolicy::bind(std::span<const Tensor> inputs,
                                        const Ranges &guesses) const {
  Bindings bindings;
  for (DeclaredTensor input : declared_) {
    const Tensor &given = inputs[bindings.size()];
    input.shape = dimensionsOf(input, given);
    for (size_t axis = 0; Dimension &dimension : *input.shape)
      if (const auto guess = guesses.find(nameOf(input, dimension, axis++)); guess != guesses.end())
        dimension.range = guess->second;
    bindings.push_back(bindingOf(input, &given));
  }
  return bindings;
}

} // namespace tenon::hal
