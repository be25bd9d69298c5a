// Changes a model field by field. Most changes to its bytes would only make it unreadable.
#include <onnx/onnx_pb.h>

#include <array>
#include <functional>
#include <limits>
#include <random>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

namespace {

/// A few more than ONNX has.
constexpr size_t kOpsets = 32;
constexpr size_t kDataTypes = 28;

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
constexpr auto kEdges =
    std::to_array<int64_t>({64, 1 << 15, 1 << 30, int64_t{1} << 32, int64_t{1} << 40, kLargest,
                            -(int64_t{1} << 32), -kLargest, -kLargest - 1});
constexpr auto kReals =
    std::to_array<float>({0, -1, 0.5F, 2, 1e-30F, 1e30F, std::numeric_limits<float>::infinity(),
                          std::numeric_limits<float>::quiet_NaN()});

/// Makes one change to a part of a model.
class Mutator {
public:
  Mutator(onnx::ModelProto &model, unsigned seed) : random_(seed), model_(model) {}

  void run() {
    for (onnx::OperatorSetIdProto &opset : *model_.mutable_opset_import())
      changes_.emplace_back([&] { opset.set_version(static_cast<int64_t>(below(kOpsets))); });
    for (onnx::FunctionProto &function : *model_.mutable_functions())
      offer(*function.mutable_node());
    offer(*model_.mutable_graph());
    pick(changes_)();
  }

private:
  void offer(onnx::GraphProto &graph) {
    offer(*graph.mutable_node());
    offer(*graph.mutable_initializer());
    offer(*graph.mutable_input());
  }

  void offer(onnx::NodeProto &node) {
    offer(*node.mutable_input());
    offer(*node.mutable_output());
    offer(*node.mutable_attribute());
  }

  void offer(onnx::AttributeProto &attribute) {
    if (attribute.has_i())
      changes_.emplace_back([&] { attribute.set_i(integer()); });
    if (attribute.has_f())
      changes_.emplace_back([&] { attribute.set_f(pick(kReals)); });
    if (attribute.has_t())
      offer(*attribute.mutable_t());
    if (attribute.has_g())
      offer(*attribute.mutable_g());
    offer(*attribute.mutable_ints());
  }

  void offer(onnx::TensorProto &tensor) {
    offer(*tensor.mutable_int64_data());
    offer(*tensor.mutable_float_data());
    // The shape and the data change together, or the tensor would just be refused.
    changes_.emplace_back([&] {
      const int count = static_cast<int>(below(6));
      tensor.clear_dims();
      tensor.add_dims(count);
      if (tensor.data_type() == onnx::TensorProto::FLOAT)
        tensor.mutable_float_data()->Resize(count, pick(kReals));
      else
        tensor.mutable_int64_data()->Resize(count, integer());
    });
  }

  void offer(onnx::ValueInfoProto &input) {
    onnx::TypeProto::Tensor &type = *input.mutable_type()->mutable_tensor_type();
    changes_.emplace_back([&] { type.set_elem_type(static_cast<int>(below(kDataTypes))); });
    offer(*type.mutable_shape()->mutable_dim());
  }

  void offer(onnx::TensorShapeProto::Dimension &dimension) {
    changes_.emplace_back([&] { dimension.set_dim_value(integer()); });
  }

  void offer(std::string &name) {
    names_.push_back(name);
    changes_.emplace_back([&] { name = pick(names_); });
  }

  void offer(int64_t &number) {
    changes_.emplace_back([&] { number = integer(); });
  }

  void offer(float &number) {
    changes_.emplace_back([&] { number = pick(kReals); });
  }

  template <std::ranges::range List>
  void offer(List &list) {
    for (auto &element : list)
      offer(element);
    if (list.empty())
      return;
    changes_.emplace_back([&] { list.erase(list.begin() + below(list.size())); });
    changes_.emplace_back([&] {
      const auto copy = pick(list);
      *list.Add() = copy;
    });
  }

  size_t below(size_t count) { return random_() % count; }

  template <typename List>
  const List::value_type &pick(const List &list) {
    return list[below(list.size())];
  }

  int64_t integer() { return below(4) == 0 ? pick(kEdges) : static_cast<int64_t>(below(9)) - 3; }

  std::minstd_rand random_;
  onnx::ModelProto &model_;
  std::vector<std::function<void()>> changes_;
  /// The empty name omits an input.
  std::vector<std::string> names_ = {""};
};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                          unsigned seed) {
  onnx::ModelProto model;
  if (seed % 4 == 0 || !model.ParseFromArray(data, static_cast<int>(size)) ||
      model.opset_import().empty())
    return LLVMFuzzerMutate(data, size, capacity);
  Mutator(model, seed).run();
  return model.SerializeToArray(data, static_cast<int>(capacity)) ? model.ByteSizeLong() : size;
}
