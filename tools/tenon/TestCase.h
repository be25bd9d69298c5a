// ONNX's test-case folders: a model.onnx, and inputs and outputs in test_data_set_N.
#pragma once

#include "tools/tenon/Inputs.h"

#include <filesystem>

namespace tenon::cli {

/// The defaults are those of ONNX's own test runner.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

struct DataSet {
  std::string name;
  std::vector<Argument> inputs;
  std::vector<hal::Tensor> outputs;
};

/// Reads `rtol` and `atol` from the case's data.json, if it has one.
hal::Result<Tolerance> readTolerance(const std::filesystem::path &folder);

/// Fails if there is no data set, or if one lacks an output of the model.
hal::Result<std::vector<DataSet>> readDataSets(const std::filesystem::path &folder,
                                               const hal::Signature &signature);

/// Says how `actual` departs from `expected`, if it does. Only floats are given any tolerance, and
/// NaN matches NaN.
std::optional<std::string> findMismatch(const hal::Tensor &actual, const hal::Tensor &expected,
                                        Tolerance tolerance);

} // namespace tenon::cli
