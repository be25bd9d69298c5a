#include "tools/tenon/Report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tenon::cli {
namespace {

size_t countLaunches(const hal::Program &program) {
  return std::ranges::count_if(program.steps, [](const hal::Program::Step &step) {
    return std::holds_alternative<hal::Program::Launch>(step);
  });
}

std::vector<std::string> targetNames(const hal::Program &program) {
  std::vector<std::string> names;
  std::ranges::transform(program.devices, std::back_inserter(names), targetName);
  return names;
}

bool isSimulated(const hal::Program::Device &device) {
  return device.machine.kind == TENON_DEVICE_SIMULATOR;
}

std::string describeKernels(const CompiledModel &compiled) {
  std::string text = fmt::format("{} ({} distinct", countLaunches(compiled.program),
                                 compiled.program.executables.size());
  if (!compiled.compileSeconds)
    return text + ")";
  return fmt::format("{}, {} from the cache), compiled in {:.2f} s", text, compiled.cachedKernels,
                     *compiled.compileSeconds);
}

std::string describeNode(const hal::Program::Node &node) {
  return fmt::format("{} '{}'{}{}", node.op, node.name, node.source.empty() ? "" : " at ",
                     node.source);
}

Json toJson(const hal::Program::Node &node) {
  Json json = {{"node", node.name}, {"op", node.op}};
  if (!node.source.empty())
    json["source"] = node.source;
  return json;
}

void printFallbacks(const hal::Program &program) {
  if (program.fallbacks.empty())
    return;
  std::map<std::pair<std::string, std::string>, std::vector<hal::Program::Node>> nodesByCause;
  for (const hal::Program::Fallback &fallback : program.fallbacks)
    nodesByCause[{fallback.node.op, fallback.reason}].push_back(fallback.node);

  printField("fallback", countOf(program.fallbacks.size(), "op") + " fell back to the host");
  for (const auto &[cause, nodes] : nodesByCause) {
    std::string others = nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "";
    printField("", fmt::format("{}{}: {}", describeNode(nodes.front()), others, cause.second));
  }
}

} // namespace

std::string formatJson(const Json &json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

std::string countOf(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void printField(std::string_view label, std::string_view text) {
  fmt::print("{:<9} {}\n", label, text);
}

void printCompilation(const CompiledModel &compiled) {
  const hal::Program &program = compiled.program;
  for (const hal::Program::Input &input : program.inputs)
    printField("input", fmt::format("{}: {}", input.name, input.type.str()));
  printField("target", fmt::format("{}", fmt::join(targetNames(program), ", ")));
  printField("kernels", describeKernels(compiled));
  printFallbacks(program);
}

void printCycles(const hal::Program &program, const hal::RunProfile &profile) {
  for (size_t index = 0; index < profile.totals.size(); ++index) {
    const hal::Program::Device &device = program.devices[index];
    auto cycles = profile.totals[index].find("cycles");
    if (isSimulated(device) && cycles != profile.totals[index].end())
      printField("cycles", fmt::format("{} on {} (its roofline is {})", cycles->second,
                                       targetName(device), device.rooflineCycles));
  }
}

Json makeStatistics(const CompiledModel &compiled, const hal::RunProfile &profile) {
  const hal::Program &program = compiled.program;
  Json statistics = {
      {"targets", targetNames(program)},
      {"compile_s", compiled.compileSeconds.value_or(0)},
      {"kernels", countLaunches(program)},
      {"distinct_kernels", program.executables.size()},
      {"cached_kernels", compiled.cachedKernels},
      {"fallback_ops", program.fallbacks.size()},
      {"fallbacks", Json::array()},
  };
  for (const hal::Program::Fallback &fallback : program.fallbacks)
    statistics["fallbacks"].emplace_back(toJson(fallback.node))["reason"] = fallback.reason;

  std::map<std::string, uint64_t> totals;
  for (size_t index = 0; index < profile.totals.size(); ++index) {
    if (!isSimulated(program.devices[index]))
      continue;
    totals["roofline_cycles"] += program.devices[index].rooflineCycles;
    for (const auto &[name, value] : profile.totals[index])
      totals[name] += value;
  }
  for (const auto &[name, total] : totals)
    statistics.emplace(name, total);
  return statistics;
}

} // namespace tenon::cli
