#include "tools/tenon/Summary.h"

#include "hal/Declarations.h"
#include "hal/Device.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tenon::cli {
namespace {

std::string describeKernels(const CompiledModel &compiled) {
  std::string text = fmt::format("{} ({} distinct", countLaunches(compiled.program),
                                 compiled.program.executables.size());
  if (!compiled.compileSeconds)
    return text + ")";
  return fmt::format("{}, {} from the cache), compiled in {:.2f} s", text, compiled.cachedKernels,
                     *compiled.compileSeconds);
}

/// "matrix 91%, dram 40%, vector 12%; limited by matrix".
std::string describeUse(const sdk::Counters &counters) {
  constexpr size_t kShown = 4;
  std::multimap<double, std::string, std::greater<>> busiestFirst;
  for (const auto &[resource, share] : useOf(counters))
    busiestFirst.emplace(share, resource);
  std::vector<std::string> shares;
  for (const auto &[share, resource] : busiestFirst)
    if (shares.size() < kShown)
      shares.push_back(fmt::format("{} {:.0f}%", resource, 100 * share));
  const std::optional<std::string> limit = hal::limitingResource(counters);
  return fmt::format("{}{}", fmt::join(shares, ", "), limit ? "; limited by " + *limit : "");
}

} // namespace

std::string describeNode(const hal::Program::Node &node) {
  const std::string name = node.name.empty() ? "" : fmt::format(" '{}'", node.name);
  return fmt::format("{}{}{}{}", node.op, name, node.source.empty() ? "" : " at ", node.source);
}

std::vector<std::string> describeFallbacks(std::span<const hal::Fallback> fallbacks) {
  std::map<std::pair<std::string, std::string>, std::vector<hal::Program::Node>> nodesByCause;
  for (const hal::Fallback &fallback : fallbacks)
    nodesByCause[{fallback.node.op, fallback.reason}].push_back(fallback.node);

  std::vector<std::string> lines;
  for (const auto &[cause, nodes] : nodesByCause) {
    std::string others = nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "";
    lines.push_back(fmt::format("{}{}: {}", describeNode(nodes.front()), others, cause.second));
  }
  return lines;
}

std::string countOf(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void printField(std::string_view label, std::string_view text) {
  fmt::print("{:<9} {}\n", label, text);
}

std::string formatBytes(uint64_t bytes) {
  const auto kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.1f} KiB", kibibytes)
                          : fmt::format("{:.1f} MiB", kibibytes / 1024);
}

std::string describeCosts(const hal::Program &program) {
  const auto &[nanoseconds, joules] = program.predicted;
  return fmt::format("predicted {}, {}; {} of weights, {} to work in",
                     hal::formatCost(nanoseconds, hal::Objective::Latency),
                     joules ? hal::formatCost(*joules, hal::Objective::Energy) : "energy unknown",
                     formatBytes(constantBytes(program)), formatBytes(arenaBytes(program)));
}

void printChoice(const ReadyModel &model) {
  hal::Selector &selector = *model.variants.selector;
  const std::vector<hal::Program> &variants = selector.variants();
  if (variants.size() == 1)
    return;
  printField("chosen", hal::nameVariant(variants, model.serving));
  for (size_t index = 0; index < variants.size(); ++index)
    if (index != model.serving)
      printField("", fmt::format("not {}: {}", hal::nameVariant(variants, index),
                                 selector.whyPassedOver(index, model.serving, model.inputs)));
}

void printCompilation(const CompiledModel &compiled) {
  const hal::Program &program = compiled.program;
  for (const hal::Program::Input &input : program.inputs)
    printField("input", fmt::format("{}: {}", input.name, describeType(declare(program, input))));
  printField("target", fmt::format("{}", fmt::join(targetNames(program), ", ")));
  printField("kernels", describeKernels(compiled));
  const std::vector<hal::Fallback> fallbacks = fallbacksOf(program);
  if (!fallbacks.empty())
    printField("fallback", countOf(fallbacks.size(), "op") + " fell back to the host");
  for (const std::string &line : describeFallbacks(fallbacks))
    printField("", line);
}

void printCounters(const hal::Program &program, const hal::RunProfile &profile) {
  for (size_t index = 0; index < profile.totals.size(); ++index) {
    const hal::Program::Device &device = program.devices[index];
    const sdk::Counters &counters = profile.totals[index];
    if (!counters.contains("cycles"))
      continue;
    printField("cycles", fmt::format("{} on {} (its roofline is {})", counters.at("cycles"),
                                     device.name(), device.rooflineCycles));
    if (const std::string use = describeUse(counters); !use.empty())
      printField("use", use);
    if (counters.contains("energy_pj"))
      printField("energy",
                 fmt::format("{:.3f} µJ", static_cast<double>(counters.at("energy_pj")) / 1e6));
  }
}

} // namespace tenon::cli
