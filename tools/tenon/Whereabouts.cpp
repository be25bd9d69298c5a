#include "tools/tenon/Whereabouts.h"

#include <map>

namespace tenon::cli {

std::vector<std::string> Whereabouts::targets(const hal::Program &program) const {
  std::vector<std::string> names;
  for (const hal::Program::Launch *launch : launches) {
    std::string name = program.deviceOf(*launch).name();
    if (std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
  }
  return names;
}

double Whereabouts::nanoseconds() const {
  double sum = 0;
  for (const hal::Program::Launch *launch : launches)
    sum += launch->predicted.nanoseconds;
  return sum;
}

std::vector<Whereabouts> whereaboutsOf(const hal::Program &program) {
  std::vector<Whereabouts> all;
  std::map<hal::Program::Node, size_t> places;
  const auto entryOf = [&](const hal::Program::Node &node) -> Whereabouts & {
    const auto [place, isNew] = places.try_emplace(node, all.size());
    return isNew ? all.emplace_back(Whereabouts{node}) : all[place->second];
  };
  std::ranges::for_each(program.nodes, entryOf);
  for (const hal::Program::Step &step : program.steps) {
    const auto *launch = std::get_if<hal::Program::Launch>(&step);
    if (!launch)
      continue;
    for (const hal::Program::Node &node : launch->nodes)
      entryOf(node).launches.push_back(launch);
    if (launch->nodes.empty())
      all.push_back({.launches = {launch}});
  }
  for (const hal::Program::Refusal &refusal : program.refusals)
    entryOf(refusal.node).refusals.push_back(&refusal);
  return all;
}

} // namespace tenon::cli
