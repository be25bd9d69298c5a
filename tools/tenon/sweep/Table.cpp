#include "tools/tenon/sweep/Table.h"

#include "hal/Device.h"

#include <algorithm>
#include <array>

namespace tenon::cli::sweep {
namespace {

using Costs = std::array<uint64_t, 3>;

Costs costsOf(const Measurement &measured) {
  return {measured["cycles"], measured["energy_pj"], measured["area_um2"]};
}

bool dominates(const Costs &better, const Costs &worse) {
  return better != worse && std::ranges::equal(better, worse, std::less_equal());
}

/// The work that every row leaves uncounted, and that so favours none.
std::multiset<std::string> commonlyUncounted(std::span<const Row> rows) {
  std::optional<std::multiset<std::string>> common;
  for (const Row &row : rows) {
    if (!row.result)
      continue;
    std::multiset<std::string> both;
    std::ranges::set_intersection(common.value_or(row.result->uncounted), row.result->uncounted,
                                  std::inserter(both, both.end()));
    common = std::move(both);
  }
  return common.value_or(std::multiset<std::string>());
}

} // namespace

std::string_view nameOf(Standing standing) {
  switch (standing) {
  case Standing::Failed:
    return "failed";
  case Standing::Incomparable:
    return "fallback";
  case Standing::Dominated:
    return "dominated";
  case Standing::OnFront:
    break;
  }
  return "pareto";
}

std::string describeCosts(const Measurement &measured) {
  const auto millions = [&](const char *counter) {
    return static_cast<double>(measured[counter]) / 1e6;
  };
  std::string text = fmt::format("{} cycles, {:.4g} µJ, {:.4g} mm²", measured["cycles"],
                                 millions("energy_pj"), millions("area_um2"));
  if (const std::optional<std::string> resource = hal::limitingResource(measured.counters))
    text += ", limited by " + *resource;
  return text;
}

void findFront(std::span<Row> rows) {
  const std::multiset<std::string> common = commonlyUncounted(rows);
  std::vector<Costs> rivals;
  for (const Row &row : rows)
    if (row.result && row.result->uncounted == common)
      rivals.push_back(costsOf(*row.result));

  for (Row &row : rows) {
    if (!row.result)
      continue;
    const Costs costs = costsOf(*row.result);
    if (row.result->uncounted != common)
      row.standing = Standing::Incomparable;
    else if (std::ranges::any_of(rivals,
                                 [&](const Costs &rival) { return dominates(rival, costs); }))
      row.standing = Standing::Dominated;
    else
      row.standing = Standing::OnFront;
  }
}

} // namespace tenon::cli::sweep
