#include "hal/RunProfile.h"

#include <cmath>

namespace tenon::hal {
namespace {

class Timeline {
public:
  explicit Timeline(std::vector<sdk::Profile> measured)
      : measured_(std::move(measured)), taken_(measured_.size()) {}

  void add(const Block &block) {
    const double start = end_;
    std::vector<double> finishes;
    for (const Block::List &list : block.lists()) {
      double now = list.previous ? finishes[*list.previous] : start;
      for (const size_t need : list.needs)
        now = std::max(now, finishes[need]);
      finishes.push_back(add(list, now));
      end_ = std::max(end_, finishes.back());
    }
  }

  RunProfile finish() && {
    for (sdk::Profile &device : measured_)
      profile_.totals.push_back(std::move(device.totals));
    return std::move(profile_);
  }

private:
  /// Returns when it ends.
  double add(const Block::List &list, double now) {
    std::vector<sdk::LaunchRecord> &records = measured_[list.device].launches;
    size_t &taken = taken_[list.device];
    for (const uint32_t step : list.steps) {
      if (taken == records.size())
        break;
      profile_.launches.push_back({step, list.device, std::move(records[taken++]), now});
      // A whole number keeps the rounding of a span the same wherever its launch lies.
      now = std::round(now + profile_.launches.back().record.durationNs);
    }
    return now;
  }

  std::vector<sdk::Profile> measured_;
  std::vector<size_t> taken_;
  RunProfile profile_;
  double end_ = 0;
};

} // namespace

Result<RunProfile> takeProfile(std::span<const Device> devices,
                               std::span<const Block *const> path) {
  std::vector<sdk::Profile> measured;
  for (const Device &device : devices) {
    TENON_TRY_ASSIGN(measured.emplace_back(),
                     withContext(device.takeProfile(), "cannot read the counters of '{}'",
                                 device.target().name()));
  }
  Timeline timeline(std::move(measured));
  for (const Block *block : path)
    timeline.add(*block);
  return std::move(timeline).finish();
}

} // namespace tenon::hal
