// How far a node's result may be from the host's before `tenon diff` calls that a departure.
#pragma once

#include "tools/tenon/Departure.h"

#include <map>
#include <optional>

namespace tenon::cli {

/// Changes the fractional floats of a tensor by a little more than rounding does.
void nudge(hal::Tensor &tensor);

class StageTolerances {
public:
  /// `given` holds everywhere, and then nothing is excused.
  explicit StageTolerances(std::optional<double> given) : given_(given) {}

  /// From this stage on, values may have been rounded to that type.
  void widen(size_t stage, TenonElementType element);
  /// A share of a result's largest magnitude.
  double at(size_t stage) const;

  /// `nudged` is what the host gives for nudged inputs. A result that is as unsteady there, such as
  /// a difference of equal terms or a value at a threshold, is excused and has no description.
  Departure judge(size_t stage, const hal::Tensor &actual, const hal::Tensor &expected,
                  const hal::Tensor &nudged) const;

private:
  double allowedError(size_t stage, const hal::Tensor &expected) const;

  std::optional<double> given_;
  /// For each tolerance, the first stage that needs it.
  std::map<double, size_t> firstStages_;
};

} // namespace tenon::cli
