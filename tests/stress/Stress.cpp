// Calls one model from eight threads, in every way that the API has, and checks each result and
// that memory stays flat.
//
//   stress MODEL CALLS_FOR_EACH_THREAD [OPTION]...
//
// The model has one float32 input and one float32 output.

#include <tenon/runtime.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <functional>
#include <iostream>
#include <numeric>
#include <unistd.h>

#if __has_feature(thread_sanitizer)
#include <sanitizer/allocator_interface.h>
#endif

namespace {

constexpr int kThreads = 8;
/// A leak of 30 bytes a call exceeds it in 80,000 calls.
constexpr long kMostGrowthBytes = 2 << 20;

using Floats = std::vector<float>;

/// ThreadSanitizer's own records keep growing, so under it only the heap counts.
long usedBytes() {
#if __has_feature(thread_sanitizer)
  return static_cast<long>(__sanitizer_get_current_allocated_bytes());
#else
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
#endif
}

/// One thread's input, and the result that it has while nothing else runs.
class Caller {
public:
  Caller(const tenon::Model &model, int seed) : model_(model) {
    const TenonTensorInfo &info = *model.inputs().at(0);
    shape_.assign(info.bound, info.bound + info.rank);
    values_.resize(std::accumulate(shape_.begin(), shape_.end(), size_t{1}, std::multiplies()));
    for (size_t index = 0; index < values_.size(); ++index)
      values_[index] = std::sin(static_cast<float>(index * (seed + 1)));
    input_ = tenon::Tensor::wrap(values_, shape_);
    model.run({input_}, {owned_});
    expected_ = owned_.read<float>();
    results_.resize(expected_.size());
  }

  bool call(int number) {
    tenon::Tensor output = owned_;
    if (number % 4 == 0) {
      model_.run({input_}, {output});
    } else if (number % 4 == 1) {
      output = onDevice_;
      model_.run({input_}, {output});
    } else if (number % 4 == 2) {
      output = tenon::Tensor();
      model_.runAsync({input_}, {output}).get();
    } else {
      std::ranges::fill(results_, NAN);
      output = tenon::Tensor::wrap(results_, owned_.shape());
      model_.run({tenon::Tensor::wrap(values_, shape_)}, {output});
    }
    return output.read<float>() == expected_;
  }

private:
  tenon::Model model_;
  tenon::Shape shape_;
  Floats values_;
  Floats expected_;
  Floats results_;
  tenon::Tensor input_;
  tenon::Tensor owned_;
  tenon::Tensor onDevice_ = tenon::Tensor::onDevice();
};

/// Returns how many results were wrong.
int callTogether(std::vector<std::unique_ptr<Caller>> &callers, int calls) {
  std::vector<std::future<int>> threads;
  threads.reserve(callers.size());
  for (const std::unique_ptr<Caller> &caller : callers) {
    threads.push_back(std::async(std::launch::async, [&caller, calls] {
      int wrong = 0;
      for (int number = 0; number < calls; ++number)
        wrong += caller->call(number) ? 0 : 1;
      return wrong;
    }));
  }
  int wrong = 0;
  for (std::future<int> &thread : threads)
    wrong += thread.get();
  return wrong;
}

bool stress(const tenon::Model &model, int calls) {
  std::vector<std::unique_ptr<Caller>> callers(kThreads);
  for (int seed = 0; seed < kThreads; ++seed)
    callers[seed] = std::make_unique<Caller>(model, seed);
  // Each run that is under way at once gets its own memory, so the first round may grow.
  int wrong = callTogether(callers, calls);
  const long warm = usedBytes();
  wrong += callTogether(callers, calls);
  const long growth = usedBytes() - warm;
  std::cout << kThreads << " threads made " << calls << " calls each, twice: " << wrong
            << " wrong, and the second round took " << growth / 1024 << " KiB more\n";
  return wrong == 0 && growth <= kMostGrowthBytes;
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 3)
    return 2;
  try {
    return stress(tenon::Runtime().load(argv[1], {argv + 3, argv + argc}), std::stoi(argv[2])) ? 0
                                                                                               : 1;
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
