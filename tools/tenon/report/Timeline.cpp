#include "tools/tenon/report/Timeline.h"

#include <cmath>
#include <set>

namespace tenon::cli {
namespace {

constexpr int kSlices = 1200;

struct Track {
  std::vector<double> busy = std::vector<double>(kSlices);
  /// For each slice, the kernel with the largest share of it, and that share.
  std::vector<std::pair<double, int64_t>> owners =
      std::vector(kSlices, std::pair<double, int64_t>(0, -1));
  std::set<std::string> groups;

  /// The ends are in slices.
  void add(double start, double end, int64_t kernel) {
    if (!(0 <= start && start < kSlices))
      return;
    for (int slice = static_cast<int>(start); slice < kSlices && slice < end; ++slice) {
      const double share = std::min<double>(end, slice + 1) - std::max<double>(start, slice);
      busy[slice] += share;
      owners[slice] = std::max(owners[slice], {share, kernel});
    }
  }
};

Json describeTrack(uint32_t device, const std::string &name, const Track &track) {
  Json json = {{"device", device}, {"name", name.empty() ? "kernels" : name}};
  const auto cores = static_cast<double>(std::max<size_t>(track.groups.size(), 1));
  for (int slice = 0; slice < kSlices; ++slice) {
    json["busy"].push_back(std::lround(100 * track.busy[slice] / cores));
    if (name.empty())
      json["kernel"].push_back(track.owners[slice].second);
  }
  return json;
}

} // namespace

Json describeTimeline(const hal::RunProfile &profile,
                      const std::map<uint32_t, size_t> &kernelNumbers) {
  double end = 1;
  for (const hal::RunProfile::Launch &launch : profile.launches)
    end = std::max(end, launch.startNs + launch.record.durationNs);
  const double scale = kSlices / end;

  std::map<std::pair<uint32_t, std::string>, Track> tracks;
  for (const auto &[step, device, record, start] : profile.launches) {
    const auto kernel = static_cast<int64_t>(kernelNumbers.at(step));
    tracks[{device, ""}].add(start * scale, (start + record.durationNs) * scale, kernel);
    for (const sdk::Span &span : record.spans) {
      Track &track = tracks[{device, span.track}];
      track.groups.insert(span.group);
      track.add((start + span.startNs) * scale, (start + span.startNs + span.durationNs) * scale,
                kernel);
    }
  }
  Json timeline = {{"endNs", end}, {"tracks", Json::array()}};
  for (const auto &[place, track] : tracks)
    timeline["tracks"].push_back(describeTrack(place.first, place.second, track));
  return timeline;
}

} // namespace tenon::cli
