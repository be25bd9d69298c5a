// A small ONNX model with its inputs, made up for one op, type and size.
#pragma once

#include "hal/Result.h"
#include "hal/Tensor.h"

#include <filesystem>
#include <map>
#include <random>
#include <variant>

namespace tenon::cli::conformance {

/// The values of a tensor are drawn from between these. An unsigned type's are never negative.
struct Spread {
  double least = 0;
  double most = 0;
};

class Sample {
public:
  using Attributes = std::map<std::string, std::variant<int64_t, hal::Shape, std::string>>;
  using Names = std::vector<std::string>;

  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  Sample(TenonElementType type, int64_t size) : type(type), size(size) {}

  /// These return the new value's name. The element type is `type` unless one is given, and the
  /// spread suits the type unless one is.
  std::string input(const hal::Shape &shape, std::optional<Spread> spread = {},
                    TenonElementType element = 0);
  std::string weight(const hal::Shape &shape, std::optional<Spread> spread = {},
                     TenonElementType element = 0);
  std::string scalar(double value, TenonElementType element);
  std::string integers(const hal::Shape &values);
  /// The last one gives the model's output.
  std::string node(const std::string &op, const Names &inputs, const Attributes &attributes = {});

  const std::vector<hal::Tensor> &inputs() const { return inputs_; }
  hal::Result<> saveModel(const std::filesystem::path &file) const;

  const TenonElementType type;
  /// What the shapes grow with; at least 1.
  const int64_t size;
  /// How many products or terms a result sums, and how many other roundings it may go through.
  int64_t terms = 1;
  int64_t roundings = 1;
  /// Whether integers may be one step off.
  bool isQuantized = false;

private:
  struct Node {
    std::string op;
    Names inputs;
    Attributes attributes;
  };

  hal::Tensor draw(const hal::Shape &shape, std::optional<Spread> spread, TenonElementType element);
  std::string addWeight(hal::Tensor tensor);

  std::vector<hal::Tensor> inputs_;
  std::vector<hal::Tensor> weights_;
  std::vector<Node> nodes_;
  std::minstd_rand random_;
};

/// Samples of one op or pattern.
struct Family {
  std::string name;
  std::vector<TenonElementType> types;
  std::function<void(Sample &)> build;
  /// Whether it lowers to several primitives, of which a plugin may take some and leave others to
  /// the host.
  bool hasParts = false;
};

const std::vector<Family> &families();

} // namespace tenon::cli::conformance
