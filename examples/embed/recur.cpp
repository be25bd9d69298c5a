// Feeds a model its own output, which stays on the device between calls as a KV cache would.
//
//   recur MODEL STEPS [OPTION]...
//
// The model has one float32 input and one output. It starts from ones, of the least sizes allowed.

#include <tenon/runtime.hpp>

#include <functional>
#include <iostream>
#include <numeric>

namespace {

void recur(const tenon::Model &model, int steps) {
  const TenonTensorInfo &input = *model.inputs().at(0);
  const tenon::Shape shape(input.least, input.least + std::max(input.rank, 0));
  std::vector<float> ones(std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()),
                          1);

  tenon::Tensor state = tenon::Tensor::onDevice();
  tenon::Tensor next = tenon::Tensor::onDevice();
  model.run({tenon::Tensor::wrap(ones, shape)}, {state});
  for (int step = 1; step < steps; ++step) {
    std::future<void> ended = model.runAsync({state}, {next});
    // The thread is free for other work here.
    ended.get();
    std::swap(state, next);
  }

  const std::vector<float> values = state.read<float>();
  std::cout << values.size() << " elements, which sum to "
            << std::accumulate(values.begin(), values.end(), 0.0) << '\n';
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 3) {
    std::cerr << "usage: recur MODEL STEPS [OPTION]...\n";
    return 2;
  }
  try {
    recur(tenon::Runtime().load(argv[1], {argv + 3, argv + argc}), std::stoi(argv[2]));
    return 0;
  } catch (const std::exception &error) {
    std::cerr << "recur: " << error.what() << '\n';
    return 1;
  }
}
