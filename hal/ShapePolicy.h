// Which shapes to compile a model for, when no earlier program fits a call.
#pragma once

#include "hal/Result.h"
#include "hal/Signature.h"

#include <functional>
#include <map>
#include <set>
#include <span>

namespace tenon::hal {

/// The first call gets its exact shapes. A dimension that then changes is bounded: by 16 if that is
/// enough, else by 128, else by a power of two, or by as much of that as the model allows.
class ShapePolicy {
public:
  using Bindings = std::vector<InputBinding>;
  /// By the words that name an open dimension.
  using Ranges = std::map<std::string, SizeRange>;
  /// Fails, with the reason, if the model cannot be compiled for these shapes.
  using Judge = std::function<Result<>(const Bindings &)>;

  struct Choice {
    Bindings bindings;
    /// Whether it bounds a dimension that was not declared so.
    bool isGuess = false;
    /// For the user: each bound that the model refused, and what was done instead.
    std::vector<std::string> notes;
  };

  explicit ShapePolicy(std::vector<DeclaredTensor> declared) : declared_(std::move(declared)) {}

  /// Fails unless `inputs` are as declared.
  Result<> check(std::span<const Tensor> inputs) const;

  /// For `inputs` that passed `check`, and outlive the choice. It keeps the declared ranges. Fails
  /// if the judge refuses even the sizes of this call, which are then forgotten.
  Result<Choice> choose(std::span<const Tensor> inputs, const Judge &judge);

  /// Shapes that serve only `inputs`, whatever ranges are declared.
  Bindings specialize(std::span<const Tensor> inputs) const;

private:
  Result<Ranges> openSizes(std::span<const Tensor> inputs) const;
  Bindings bind(std::span<const Tensor> inputs, const Ranges &guesses) const;

  std::vector<DeclaredTensor> declared_;
  Ranges seen_;
  /// The open dimensions that the model needs fixed.
  std::set<std::string> fixed_;
};

} // namespace tenon::hal
