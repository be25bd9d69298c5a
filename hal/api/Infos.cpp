#include "hal/api/Infos.h"

#include "hal/Declarations.h"

#include <fmt/ranges.h>

namespace tenon::hal::api {
namespace {

/// Makes `hull` allow the sizes of `other` too.
void widen(DeclaredTensor &hull, const DeclaredTensor &other) {
  if (!hull.shape || hull.shape->size() != other.shape->size())
    return hull.shape.reset();
  for (size_t axis = 0; Dimension &dimension : *hull.shape) {
    const SizeRange first = sizesOf(dimension);
    const SizeRange second = sizesOf((*other.shape)[axis++]);
    dimension = {.range = SizeRange{std::min(first.least, second.least),
                                    std::max(first.bound, second.bound)}};
  }
}

Signature hullOf(std::span<const Program> programs) {
  Signature hull = signatureOf(programs.front());
  for (const Program &program : programs.subspan(1)) {
    const Signature other = signatureOf(program);
    for (size_t index = 0; index < hull.inputs.size(); ++index)
      widen(hull.inputs[index], other.inputs[index]);
    for (size_t index = 0; index < hull.outputs.size(); ++index)
      widen(hull.outputs[index], other.outputs[index]);
  }
  return hull;
}

} // namespace

Infos::Infos(const Signature &signature)
    : inputs_(describe(signature.inputs)), outputs_(describe(signature.outputs)) {}

Infos::Infos(std::span<const Program> programs) : Infos(hullOf(programs)) {
  for (const Program &program : programs) {
    const Signature signature = signatureOf(program);
    std::vector<std::string> needs;
    std::ranges::transform(program.devices, std::back_inserter(needs), describeNeeds);
    variants_.push_back({.targets = keep(fmt::to_string(fmt::join(program.targets, ","))),
                         .needs = keep(fmt::to_string(fmt::join(needs, "\n"))),
                         .inputs = lists_.emplace_back(describe(signature.inputs)).data(),
                         .outputs = lists_.emplace_back(describe(signature.outputs)).data(),
                         .nanoseconds = program.predicted.nanoseconds,
                         .joules = program.predicted.joules.value_or(-1),
                         .constant_bytes = constantBytes(program),
                         .working_bytes = arenaBytes(program),
                         .fallback_count = fallbacksOf(program).size()});
  }
}

std::vector<const TenonTensorInfo *> Infos::describe(std::span<const DeclaredTensor> tensors) {
  std::vector<const TenonTensorInfo *> infos;
  for (const DeclaredTensor &tensor : tensors) {
    Shape &least = shapes_.emplace_back();
    Shape &bound = shapes_.emplace_back();
    for (const Dimension &dimension : tensor.shape.value_or(std::vector<Dimension>())) {
      least.push_back(sizesOf(dimension).least);
      bound.push_back(sizesOf(dimension).bound);
    }
    const int32_t rank = tensor.shape ? static_cast<int32_t>(bound.size()) : -1;
    tensors_.push_back({keep(tensor.name), tensor.element, rank, least.data(), bound.data()});
    infos.push_back(&tensors_.back());
  }
  return infos;
}

const char *Infos::keep(std::string text) {
  return texts_.emplace_back(std::move(text)).c_str();
}

} // namespace tenon::hal::api
