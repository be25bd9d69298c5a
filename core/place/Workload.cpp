#include "core/place/Workload.h"

#include <algorithm>

namespace tenon {

Predictor::Predictor(const Workload &workload) : workload_(workload) {
  const auto isAbsorbed = [](const auto &option) { return option && option->absorber; };
  for (unsigned node = workload.nodes.size(); node-- > 0;)
    if (std::ranges::any_of(workload.nodes[node].options, isAbsorbed))
      absorbable_.push_back(node);
}

bool Predictor::settle(Placement &placement) const {
  bool isSound = true;
  for (const unsigned node : absorbable_) {
    std::optional<unsigned> absorbing;
    std::optional<unsigned> own;
    for (unsigned device = 0; device < workload_.deviceCount; ++device) {
      const std::optional<Workload::Option> &option = workload_.nodes[node].options[device];
      if (option && option->absorber && placement[*option->absorber] == device)
        absorbing = device;
      if (option && !option->absorber && (!own || device == placement[node]))
        own = device;
    }
    isSound &= absorbing || own;
    placement[node] = absorbing.value_or(own.value_or(placement[node]));
  }
  return isSound;
}

Price Predictor::priceOf(unsigned index, const Placement &placement) const {
  const Workload::Node &node = workload_.nodes[index];
  const unsigned device = placement[index];
  const Workload::Option &option = *node.options[device];
  const auto canShareWith = [&](unsigned other) {
    return option.canFuse && placement[other] == device &&
           workload_.nodes[other].options[device]->canFuse;
  };
  const auto comesFromNeighbour = [&](unsigned input) {
    const std::optional<unsigned> producer = workload_.tensors[input].producer;
    return producer && workload_.nodes[*producer].fusion != Workload::Fusion::IntoReaders &&
           canShareWith(*producer);
  };
  const auto goesToNeighbours = [&](unsigned output) {
    const Workload::Tensor &tensor = workload_.tensors[output];
    return !tensor.isOutput && std::ranges::all_of(tensor.readers, canShareWith);
  };
  const bool isFused = option.absorber ||
                       (node.fusion == Workload::Fusion::AfterProducer &&
                        std::ranges::any_of(node.inputs, comesFromNeighbour)) ||
                       (node.fusion == Workload::Fusion::IntoReaders &&
                        std::ranges::all_of(node.outputs, goesToNeighbours));
  return isFused ? option.fused : option.alone;
}

Predictor::Prediction Predictor::predict(const Placement &placement) {
  const unsigned deviceCount = workload_.deviceCount;
  prediction_ = {};
  clocks_.assign(deviceCount, 0);
  uploadTimes_.assign(workload_.tensors.size() * deviceCount, 0);
  for (unsigned index = 0; index < workload_.nodes.size(); ++index) {
    const unsigned device = placement[index];
    for (const unsigned input : workload_.nodes[index].inputs) {
      double &uploadTime = uploadTimes_[input * deviceCount + device];
      if (uploadTime == kNoUpload ||
          (!workload_.tensors[input].producer && workload_.worksInPlace[device]))
        continue;
      clocks_[device] = std::max(clocks_[device], uploadTime);
      spend(device, workload_.tensors[input].uploads[device]);
      uploadTime = kNoUpload;
    }
    spend(device, priceOf(index, placement));
    for (const unsigned output : workload_.nodes[index].outputs)
      send(output, device, placement);
  }
  for (const Workload::Tensor &tensor : workload_.tensors)
    if (tensor.isOutput && tensor.producer && !workload_.worksInPlace[placement[*tensor.producer]])
      spend(placement[*tensor.producer], tensor.downloads[placement[*tensor.producer]]);
  for (const double clock : clocks_)
    prediction_.run.nanoseconds = std::max(prediction_.run.nanoseconds, clock);
  return prediction_;
}

void Predictor::spend(unsigned device, const Price &price) {
  clocks_[device] += price.nanoseconds;
  prediction_.busyNanoseconds += price.nanoseconds;
  prediction_.run.joules += price.joules;
}

void Predictor::send(unsigned tensor, unsigned from, const Placement &placement) {
  const auto uploadTimes = uploadTimes_.begin() + ptrdiff_t{tensor} * workload_.deviceCount;
  std::fill_n(uploadTimes, workload_.deviceCount, kNoUpload);
  for (const unsigned reader : workload_.tensors[tensor].readers) {
    const unsigned to = placement[reader];
    if (to == from || uploadTimes[to] != kNoUpload)
      continue;
    spend(from, workload_.tensors[tensor].downloads[from]);
    uploadTimes[to] = clocks_[from];
  }
}

} // namespace tenon
