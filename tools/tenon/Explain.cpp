// tenon explain: says which variant would serve, what went where in it, and why.

#include "tools/tenon/Console.h"
#include "tools/tenon/Inputs.h"
#include "tools/tenon/Placement.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/Whereabouts.h"

#include <fmt/ranges.h>

namespace tenon::cli {
namespace {

using hal::Program;

struct Explanation {
  Variants variants;
  /// The variant that would serve here or, if none would, the best that the options allow.
  size_t shown = 0;
  /// Why each variant would not serve; empty for one that would.
  std::vector<std::string> reasons;
};

/// Nothing if the model's own shapes will do.
hal::Result<std::optional<std::vector<hal::Tensor>>> findInputs(const ExplainCommand &command,
                                                                const Model &model) {
  const auto open = std::ranges::find_if(model.inputSets.front(), hal::isOpen);
  const bool isGiven = command.randomInputs || !command.inputs.empty();
  const bool picksVariant = model.artifact && !command.compile.shapes.empty();
  if (!isGiven && !picksVariant && open == model.inputSets.front().end())
    return std::nullopt;
  TENON_TRY(checkHasOneShape(model));
  TENON_TRY_ASSIGN(auto inputs, gatherInputs(model.inputSets, command.inputs, /*random=*/true));
  if (!isGiven && !picksVariant)
    printWarning(
        fmt::format("input '{0}' is {1}, so its open sizes are taken as 1; --shape {0}=SHAPE "
                    "gives others",
                    open->name, describeType(*open)));
  return inputs;
}

hal::Result<Explanation> explain(const ExplainCommand &command) {
  TENON_TRY_ASSIGN(const Session session, Session::create(command.compile));
  TENON_TRY_ASSIGN(const Model model, session.open(command.model));
  if (model.artifact)
    TENON_TRY(model.artifact->checkAllData());
  TENON_TRY_ASSIGN(const auto tensors, findInputs(command, model));
  const hal::Selector::Inputs inputs = tensors;
  Explanation explanation;
  TENON_TRY_ASSIGN(explanation.variants,
                   session.makeVariants(model, inputs.value_or(std::span<const hal::Tensor>())));

  hal::Selector &selector = *explanation.variants.selector;
  const hal::Result<size_t> serving = selector.foresee(inputs);
  const std::optional<size_t> shown = serving ? *serving : selector.findAdmitted(inputs);
  if (!shown)
    return tl::unexpected(serving.error());
  explanation.shown = *shown;
  for (size_t index = 0; index < selector.variants().size(); ++index)
    explanation.reasons.push_back(serving == index ? ""
                                                   : selector.whyPassedOver(index, *shown, inputs));
  return explanation;
}

void printJson(const Explanation &explanation) {
  const Program &program = explanation.variants.compiled[explanation.shown].program;
  Json json = {{"variant", explanation.shown}};
  for (size_t index = 0; const CompiledModel &compiled : explanation.variants.compiled)
    json["variants"].push_back(describeVariant(compiled.program, explanation.reasons[index++]));
  json.update(describePlacement(program));
  fmt::print("{}", formatJson(json));
}

void printVariant(const Explanation &explanation, size_t index) {
  const Program &variant = explanation.variants.compiled[index].program;
  const std::string &reason = explanation.reasons[index];
  printField("variant", fmt::format("{} for {}: {}", index, fmt::join(variant.targets, ","),
                                    reason.empty() ? "it serves here" : reason));
  for (const Program::Input &input : variant.inputs)
    printField("", fmt::format("takes {}: {}", input.name, describeType(declare(variant, input))));
  for (const Program::Device &device : variant.devices)
    printField("", fmt::format("needs {} {}: {}", device.plugin, device.pluginVersion,
                               device.machine.summary));
  printField("", describeCosts(variant));
}

using Row = std::array<std::string, 5>;

Row rowOf(const Whereabouts &entry, const Program &program) {
  const auto orDash = [](const std::string &text) { return text.empty() ? "-" : text; };
  if (entry.launches.empty())
    return {orDash(entry.node.name), entry.node.op, "-", "-", "needs no kernel"};
  std::vector<uint32_t> kernels;
  bool isShared = false;
  for (const Program::Launch *launch : entry.launches) {
    kernels.push_back(launch->executable);
    isShared |= launch->nodes.size() > 1;
  }
  return {orDash(entry.node.name), orDash(entry.node.op),
          fmt::to_string(fmt::join(entry.targets(program), ",")),
          fmt::to_string(fmt::join(kernels, ",")),
          hal::formatCost(entry.nanoseconds(), hal::Objective::Latency) +
              (isShared ? ", shared" : "")};
}

void printNodes(const Program &program) {
  const std::vector<Whereabouts> entries = whereaboutsOf(program);
  std::vector<Row> rows = {{"NODE", "OP", "DEVICE", "KERNEL", "PREDICTED"}};
  for (const Whereabouts &entry : entries)
    rows.push_back(rowOf(entry, program));
  constexpr size_t kWidestColumn = 56;
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row &row : rows)
    for (size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], std::min(row[column].size(), kWidestColumn));

  for (size_t index = 0; index < rows.size(); ++index) {
    for (size_t column = 0; column < widths.size(); ++column)
      fmt::print("{:<{}}{}", rows[index][column], widths[column],
                 widths[column] != 0 ? "  " : "\n");
    if (index != 0)
      for (const Program::Refusal *refusal : entries[index - 1].refusals)
        fmt::print("    not on {}: {}\n", refusal->target, refusal->reason);
  }
}

void printText(const Explanation &explanation) {
  const size_t count = explanation.reasons.size();
  for (size_t index = 0; index < count; ++index)
    printVariant(explanation, index);
  const Program &program = explanation.variants.compiled[explanation.shown].program;
  fmt::print("\n{}", count > 1 ? fmt::format("In variant {}:\n", explanation.shown) : "");
  printNodes(program);
  uint64_t bytes = 0;
  const std::vector<const Program::Transfer *> crossings = crossingsOf(program);
  for (const Program::Transfer *transfer : crossings)
    bytes += transfer->from.size;
  if (!crossings.empty())
    fmt::print("\n{} between devices, of {}\n", countOf(crossings.size(), "transfer"),
               formatBytes(bytes));
}

} // namespace

hal::Result<> execute(const ExplainCommand &command) {
  TENON_TRY_ASSIGN(const Explanation explanation, explain(command));
  (command.json ? printJson : printText)(explanation);
  return {};
}

} // namespace tenon::cli
