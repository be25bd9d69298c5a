#include "tools/tenon/StageTolerances.h"

#include "tools/tenon/Elements.h"

#include <cmath>
#include <random>

namespace tenon::cli {
namespace {

/// Where a value near a half may round either way, later layers amplify that step.
double toleranceFor(TenonElementType element) {
  switch (element) {
  case TENON_TYPE_I8:
  case TENON_TYPE_U8:
  case TENON_TYPE_BF16:
    return 5e-2;
  case TENON_TYPE_F16:
    return 1e-2;
  default:
    return 1e-3;
  }
}

} // namespace

void nudge(hal::Tensor &tensor) {
  constexpr double kShare = 0x1p-16;
  if (tensor.type.element != TENON_TYPE_F32 && tensor.type.element != TENON_TYPE_F64)
    return;
  std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): a diff must repeat.
  std::uniform_real_distribution factor(1 - kShare, 1 + kShare);
  for (int64_t index = 0, count = tensor.type.elementCount(); index < count; ++index)
    if (const long double value = loadElement(tensor, index); value != std::trunc(value))
      storeElement(tensor, index, value * factor(random));
}

void StageTolerances::widen(size_t stage, TenonElementType element) {
  size_t &first = firstStages_.try_emplace(toleranceFor(element), stage).first->second;
  first = std::min(first, stage);
}

double StageTolerances::at(size_t stage) const {
  double widest = toleranceFor(TENON_TYPE_F32);
  for (const auto &[tolerance, first] : firstStages_)
    if (first <= stage)
      widest = tolerance;
  return given_.value_or(widest);
}

Departure StageTolerances::judge(size_t stage, const hal::Tensor &actual,
                                 const hal::Tensor &expected, const hal::Tensor &nudged) const {
  constexpr int kMargin = 4;
  const double allowed = allowedError(stage, expected);
  Departure departure = measureDeparture(actual, expected, allowed);
  if (given_ || departure.description.empty() || !std::isfinite(departure.error))
    return departure;
  const Departure noise = measureDeparture(nudged, expected, allowed);
  const bool isNoise =
      departure.count <= kMargin * noise.count && departure.error <= kMargin * noise.error;
  return isNoise ? Departure() : departure;
}

/// An int32 may be a quantized model's sum. Other wide integers are indices and counts.
double StageTolerances::allowedError(size_t stage, const hal::Tensor &expected) const {
  const TenonElementType element = expected.type.element;
  const double share = at(stage) * largestMagnitude(expected);
  if (element == TENON_TYPE_I8 || element == TENON_TYPE_U8)
    return given_ ? share : std::max(share, 1.0);
  return isFloat(element) || element == TENON_TYPE_I32 ? share : 0;
}

} // namespace tenon::cli
