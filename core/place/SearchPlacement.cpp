// Starts from each single device and from the best cuts of the program's order, and then moves
// stretches and branches of the graph for as long as that helps.

#include "core/place/Workload.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <tuple>

namespace tenon {
namespace {

/// How many nodes the search may price in all, which takes a fraction of a second.
constexpr uint64_t kBudget = 10'000'000;
/// A small graph settles long before that, and is then shaken this often.
constexpr unsigned kShakes = 200;
/// Of two placements that end at the same time, the one that keeps the devices less busy wins.
constexpr double kBusyWeight = 0.005;

using Nodes = std::vector<unsigned>;

class PlacementSearch {
public:
  PlacementSearch(const Workload &workload, hal::Objective objective)
      : workload_(workload), objective_(objective), predictor_(workload),
        size_(workload.nodes.size()) {}

  Placement run() {
    std::vector<Candidate> starts;
    for (unsigned device = 0; device < workload_.deviceCount; ++device)
      starts.push_back(rate(favour(device)));
    starts.push_back(rate(cutInOrder()));
    std::ranges::sort(
        starts, {}, [](const Candidate &start) { return std::tie(start.score, start.placement); });

    Candidate best = starts.front();
    const auto consider = [&](Candidate candidate) {
      improve(candidate);
      if (candidate.score < best.score)
        best = std::move(candidate);
    };
    std::ranges::for_each(starts, consider);
    std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): it must be repeatable.
    for (unsigned round = 0; round < kShakes && hasBudget(); ++round)
      consider(rate(shake(best.placement, random)));
    // The weight on busy time must not cost a start its lead.
    for (const Candidate &start : starts)
      if (start.cost < best.cost)
        best = start;
    return best.placement;
  }

private:
  struct Candidate {
    Placement placement;
    double cost = HUGE_VAL;
    double score = HUGE_VAL;
  };

  const std::optional<Workload::Option> &option(unsigned node, unsigned device) const {
    return workload_.nodes[node].options[device];
  }

  bool hasBudget() const { return spent_ < kBudget; }

  Candidate rate(Placement placement) {
    spent_ += size_;
    if (!predictor_.settle(placement))
      return {std::move(placement)};
    const auto [run, busy] = predictor_.predict(placement);
    const double cost = run.in(objective_);
    return {std::move(placement), cost,
            objective_ == hal::Objective::Latency ? cost + kBusyWeight * busy : cost};
  }

  /// What a node costs on a device if its neighbours are there too.
  double likelyCost(unsigned node, unsigned device) const {
    const std::optional<Workload::Option> &there = option(node, device);
    if (!there)
      return HUGE_VAL;
    const bool fuses = there->canFuse && workload_.nodes[node].fusion != Workload::Fusion::Never;
    return (fuses || there->absorber ? there->fused : there->alone).in(objective_);
  }

  /// The nodes that it cannot take go where they are cheapest.
  Placement favour(unsigned favourite) const {
    Placement placement(size_, favourite);
    for (unsigned node = 0; node < size_; ++node)
      for (unsigned device = 0; device < workload_.deviceCount && !option(node, favourite);
           ++device)
        if (likelyCost(node, device) < likelyCost(node, placement[node]))
          placement[node] = device;
    return placement;
  }

  /// For the gap before each node, and each device, what it costs to move the tensors that cross
  /// it.
  std::vector<std::vector<double>>
  crossingCosts(std::vector<Price> Workload::Tensor::*prices) const {
    std::vector costs(size_ + 1, std::vector<double>(workload_.deviceCount));
    for (const Workload::Tensor &tensor : workload_.tensors) {
      if (!tensor.producer || tensor.readers.empty())
        continue;
      for (unsigned device = 0; device < workload_.deviceCount; ++device) {
        const double cost = (tensor.*prices)[device].in(objective_);
        costs[*tensor.producer + 1][device] += cost;
        costs[std::ranges::max(tensor.readers) + 1][device] -= cost;
      }
    }
    for (unsigned gap = 1; gap <= size_; ++gap)
      for (unsigned device = 0; device < workload_.deviceCount; ++device)
        costs[gap][device] += costs[gap - 1][device];
    return costs;
  }

  /// The best way to cut the nodes, in their order, into stretches that run one after another. It
  /// takes linear time, so it is what a large graph mostly gets.
  Placement cutInOrder() const {
    const auto downloads = crossingCosts(&Workload::Tensor::downloads);
    const auto uploads = crossingCosts(&Workload::Tensor::uploads);
    std::vector<double> totals(workload_.deviceCount);
    std::vector origins(size_, Nodes(workload_.deviceCount));
    for (unsigned node = 0; node < size_; ++node) {
      std::vector<double> next(workload_.deviceCount, HUGE_VAL);
      for (unsigned to = 0; to < workload_.deviceCount; ++to) {
        for (unsigned from = 0; from < workload_.deviceCount; ++from) {
          const double crossing = from == to ? 0 : downloads[node][from] + uploads[node][to];
          if (const double total = totals[from] + crossing + likelyCost(node, to);
              total < next[to]) {
            next[to] = total;
            origins[node][to] = from;
          }
        }
      }
      totals = std::move(next);
    }
    Placement placement(size_);
    unsigned device = std::ranges::min_element(totals) - totals.begin();
    for (unsigned node = size_; node-- > 0; device = origins[node][device])
      placement[node] = device;
    return placement;
  }

  /// A node, and the nodes that compute nothing but what it needs.
  Nodes branchEndingAt(unsigned last) const {
    std::set<unsigned> members = {last};
    std::set<unsigned> waiting;
    const auto awaitProducers = [&](unsigned node) {
      for (const unsigned input : workload_.nodes[node].inputs)
        if (const std::optional<unsigned> producer = workload_.tensors[input].producer)
          waiting.insert(*producer);
    };
    const auto staysInside = [&](unsigned output) {
      return std::ranges::all_of(workload_.tensors[output].readers,
                                 [&](unsigned reader) { return members.contains(reader); });
    };
    for (awaitProducers(last); !waiting.empty();) {
      const unsigned node = waiting.extract(std::prev(waiting.end())).value();
      if (std::ranges::all_of(workload_.nodes[node].outputs, staysInside)) {
        members.insert(node);
        awaitProducers(node);
      }
    }
    return {members.begin(), members.end()};
  }

  Nodes stretch(unsigned first, unsigned length) const {
    Nodes nodes;
    for (unsigned node = first; node < std::min(first + length, size_); ++node)
      nodes.push_back(node);
    return nodes;
  }

  /// Moves those of `nodes` that can go there, to whichever device helps. Returns whether one did.
  bool tryMoving(Candidate &current, const Nodes &nodes) {
    bool hasImproved = false;
    spent_ += nodes.size();
    for (unsigned device = 0; device < workload_.deviceCount; ++device) {
      Placement moved = current.placement;
      for (const unsigned node : nodes)
        if (option(node, device))
          moved[node] = device;
      if (moved == current.placement)
        continue;
      if (Candidate candidate = rate(std::move(moved)); candidate.score < current.score) {
        current = std::move(candidate);
        hasImproved = true;
      }
    }
    return hasImproved;
  }

  void improve(Candidate &current) {
    for (bool hasImproved = true; hasImproved && hasBudget();) {
      hasImproved = false;
      for (unsigned node = 0; node < size_ && hasBudget(); ++node)
        hasImproved |= tryMoving(current, branchEndingAt(node));
      for (unsigned length = 1; length < size_; length += (length + 1) / 2)
        for (unsigned first = 0; first + length <= size_ && hasBudget(); first += (length + 3) / 4)
          hasImproved |= tryMoving(current, stretch(first, length));
    }
  }

  /// Sends half of the nodes anywhere.
  Placement shake(Placement placement, std::minstd_rand &random) const {
    for (unsigned node = 0; node < size_; ++node)
      if (const unsigned device = random() % (2UL * workload_.deviceCount);
          device < workload_.deviceCount && option(node, device))
        placement[node] = device;
    return placement;
  }

  const Workload &workload_;
  hal::Objective objective_;
  Predictor predictor_;
  unsigned size_;
  uint64_t spent_ = 0;
};

} // namespace

Placement searchPlacement(const Workload &workload, hal::Objective objective) {
  return PlacementSearch(workload, objective).run();
}

} // namespace tenon
