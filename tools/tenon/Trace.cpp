#include "tools/tenon/Trace.h"

#include "tools/tenon/Statistics.h"

#include <cmath>

namespace tenon::cli {
namespace {

std::string compact(const Json &json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

/// Writes events as they come, since a run may have millions.
class TraceWriter {
public:
  /// Both ends are rounded to nanoseconds, so that slices which touch do not come to overlap.
  void addSlice(const std::string &group, const std::string &track, const std::string &name,
                double startNs, double endNs, const Json &details = nullptr) {
    const auto [process, thread] = idsOf(group, track);
    const double start = std::round(startNs);
    add(fmt::format(R"({{"ph":"X","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"name":{}{}}})",
                    process, thread, start / 1000, (std::round(endNs) - start) / 1000,
                    compact(name), details.is_null() ? "" : R"(,"args":)" + compact(details)));
  }

  std::string finish() && { return std::move(text_) + "\n]}\n"; }

private:
  /// Viewers show a group as a process, and its tracks as threads. No two share an id.
  std::pair<size_t, size_t> idsOf(const std::string &group, const std::string &track) {
    size_t &process = processes_[group];
    if (process == 0) {
      process = ++lastId_;
      add(compact(
          {{"ph", "M"}, {"name", "process_name"}, {"pid", process}, {"args", {{"name", group}}}}));
    }
    size_t &thread = threads_[{process, track}];
    if (thread == 0) {
      thread = ++lastId_;
      add(compact({{"ph", "M"},
                   {"name", "thread_name"},
                   {"pid", process},
                   {"tid", thread},
                   {"args", {{"name", track}}}}));
    }
    return {process, thread};
  }

  void add(const std::string &event) {
    text_ += text_.back() == '[' ? "\n" : ",\n";
    text_ += event;
  }

  std::string text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
  std::map<std::string, size_t> processes_;
  std::map<std::pair<size_t, std::string>, size_t> threads_;
  size_t lastId_ = 0;
};

} // namespace

std::string formatTrace(const hal::Program &program, const hal::RunProfile &profile) {
  TraceWriter writer;
  for (const auto &[step, device, record, start] : profile.launches) {
    const auto &launch = std::get<hal::Program::Launch>(program.steps[step]);
    const std::string target = program.devices[device].name();
    const std::string label =
        record.label.empty() ? fmt::format("kernel {}", launch.executable) : record.label;
    writer.addSlice(target, "layers", label, start, start + record.durationNs,
                    {{"nodes", describeNodes(launch)}, {"counters", record.counters}});
    for (const sdk::Span &span : record.spans)
      writer.addSlice(fmt::format("{} {}", target, span.group), span.track, span.name,
                      start + span.startNs, start + span.startNs + span.durationNs);
  }
  return std::move(writer).finish();
}

} // namespace tenon::cli
