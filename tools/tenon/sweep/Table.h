// The results of a sweep, and the forms in which they are shown.
#pragma once

#include "tools/tenon/sweep/Axes.h"

#include <tenon/sdk/Profile.h>

#include <set>

namespace tenon::cli::sweep {

struct Measurement {
  /// Of all devices together. It has `cycles`.
  sdk::Counters counters;
  std::vector<hal::Fallback> fallbacks;
  /// The nodes of each launch that ran where no cycles are counted, and so seems to cost nothing.
  std::multiset<std::string> uncounted;

  /// 0 for what no device counts.
  uint64_t operator[](const std::string &counter) const {
    return counters.contains(counter) ? counters.at(counter) : 0;
  }
};

enum class Standing : uint8_t {
  Failed,
  /// It leaves work uncounted that another row of its model does, so the two cannot be compared.
  Incomparable,
  Dominated,
  /// No comparable row is as good in cycles, energy and area, and better in one.
  OnFront,
};

struct Row {
  Point point;
  hal::Result<Measurement> result;
  Standing standing = Standing::Failed;
};

/// One model's rows.
struct Series {
  std::string model;
  std::vector<Row> rows;
};

struct Table {
  std::vector<Axis> axes;
  std::vector<Series> series;
};

/// The word for it in the CSV.
std::string_view nameOf(Standing standing);

/// "2048 cycles, 1.5 µJ, 0.8 mm², limited by dram".
std::string describeCosts(const Measurement &measured);

/// Sets the standing of each row.
void findFront(std::span<Row> rows);

std::string formatCsv(const Table &table);
std::string formatPlot(const Table &table);

} // namespace tenon::cli::sweep
