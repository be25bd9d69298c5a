// What a device measured, as C++ values. <tenon/abi/profile.h> says what each field means.
#pragma once

#include <tenon/abi/profile.h>
#include <tenon/sdk/Struct.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tenon::sdk {

using Counters = std::map<std::string, uint64_t>;

struct Span {
  std::string group;
  std::string track;
  std::string name;
  double startNs = 0;
  double durationNs = 0;
};

struct LaunchRecord {
  std::string label;
  double durationNs = 0;
  Counters counters;
  std::vector<Span> spans;
};

struct Profile {
  Counters totals;
  std::vector<LaunchRecord> launches;
};

/// Takes `counters` into `totals`: peaks and the area by their maximum, the others by their sum.
inline void accumulate(Counters &totals, const Counters &counters) {
  for (const auto &[name, value] : counters) {
    // NOLINTNEXTLINE(modernize-use-starts-ends-with): the SDK is C++17.
    const bool isLevel = name == "area_um2" || name.rfind("peak.", 0) == 0;
    uint64_t &total = totals[name];
    total = isLevel ? std::max(total, value) : total + value;
  }
}

/// Throws an Error if the structs cannot be read.
inline LaunchRecord readLaunchRecord(const TenonLaunchRecord *source) {
  const TenonLaunchRecord raw = readStruct(source);
  LaunchRecord launch{readString(raw.label), raw.duration_ns, {}, {}};
  for (const TenonCounter &counter : readArray(raw.counters, raw.counter_count, "counters"))
    launch.counters[readString(counter.name)] = counter.value;
  for (const TenonSpan &span : readStructs(raw.spans, raw.span_count, "spans"))
    launch.spans.push_back({readString(span.group), readString(span.track), readString(span.name),
                            span.start_ns, span.duration_ns});
  return launch;
}

namespace detail {

inline void visit(const TenonProfileVisitor &visitor, const LaunchRecord &launch) {
  std::vector<TenonCounter> counters;
  counters.reserve(launch.counters.size());
  for (const auto &[name, value] : launch.counters)
    counters.push_back({name.c_str(), value});
  std::vector<TenonSpan> spans;
  spans.reserve(launch.spans.size());
  for (const Span &span : launch.spans)
    spans.push_back({sizeof(TenonSpan), span.group.c_str(), span.track.c_str(), span.name.c_str(),
                     span.startNs, span.durationNs});
  const TenonLaunchRecord raw{sizeof(raw),     launch.label.c_str(), launch.durationNs,
                              counters.data(), counters.size(),      spans.data(),
                              spans.size()};
  visitor.visit_launch(visitor.context, &raw);
}

inline void visit(const TenonProfileVisitor &visitor, const Profile &profile) {
  for (const auto &[name, value] : profile.totals)
    visitor.visit_total(visitor.context, {name.c_str(), value});
  for (const LaunchRecord &launch : profile.launches)
    visit(visitor, launch);
}

} // namespace detail
} // namespace tenon::sdk
