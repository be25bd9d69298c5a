// Gathers the tensors that a model is run on.
#pragma once

#include "hal/Shapes.h"

namespace tenon::cli {

/// A tensor that the user gave. Without a name, it takes the first input that is still free.
struct Argument {
  std::optional<std::string> name;
  std::string file;
  hal::Tensor tensor;
};

/// Returns a tensor for each input, in the model's order, of a type and shape that it accepts. With
/// `random`, an input without an argument gets made-up values, the same ones each time.
hal::Result<std::vector<hal::Tensor>> bindInputs(hal::DeclaredTensors inputs,
                                                 std::vector<Argument> arguments, bool random);

/// The same for the values of --input, each FILE or NAME=FILE, and the first of `inputSets` that
/// they fit.
hal::Result<std::vector<hal::Tensor>> gatherInputs(std::span<const hal::DeclaredTensors> inputSets,
                                                   std::span<const std::string> options,
                                                   bool random);

} // namespace tenon::cli
