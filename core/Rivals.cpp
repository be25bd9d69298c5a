#include "core/Rivals.h"

#include "core/Job.h"
#include "core/exec/Ops.h"

#include <llvm/ADT/StringSet.h>

#include <map>

using namespace mlir;

namespace tenon {
namespace {

using hal::Program;

struct Rival {
  hal::CompileRequest request;
  hal::Cost cost;
};

/// A listed host takes what the one target declines.
hal::CompileRequest requestFor(const hal::Target &target, hal::CompileRequest list) {
  const auto host = llvm::find_if(list.targets, [](const hal::Target &listed) {
    return listed.machine.kind == TENON_DEVICE_HOST;
  });
  list.fallback = host != list.targets.end() ? std::optional(*host) : std::nullopt;
  list.targets = {target};
  list.dumpDirectory.clear();
  return list;
}

hal::Objective objectiveFor(const hal::Cost &first, const hal::Cost &second,
                            hal::Objective wanted) {
  return first.in(wanted) && second.in(wanted) ? wanted : hal::Objective::Latency;
}

hal::Result<std::optional<Rival>> findWinner(const hal::CompileRequest &request, ModuleOp placed,
                                             hal::Cost toBeat) {
  // The graph stage heeds only the first target, so that alone would give the same again.
  const bool isAllOnFirst = llvm::all_of(
      placed.getOps<ModuleOp>(), [](ModuleOp kernel) { return exec::deviceOf(kernel) == 0; });
  std::optional<Rival> winner;
  for (const hal::Target &target : ArrayRef(request.targets).drop_front(isAllOnFirst ? 1 : 0)) {
    hal::CompileRequest alone = requestFor(target, request);
    const hal::Result<hal::Cost> cost = Job(alone).schedule();
    if (!cost && !cost.error().culprit.empty())
      return tl::unexpected(cost.error());
    if (!cost)
      continue;
    if (const hal::Objective objective = objectiveFor(*cost, toBeat, request.objective);
        cost->in(objective) < toBeat.in(objective)) {
      toBeat = *cost;
      winner = {std::move(alone), *cost};
    }
  }
  return winner;
}

/// By node and target: the reasons that the plugins themselves gave.
using Declines = std::map<std::pair<std::string, std::string>, std::string>;

Declines declinesIn(ModuleOp placed) {
  Declines declines;
  if (auto refusals = placed->getAttrOfType<ArrayAttr>(exec::kRefusalsAttr))
    for (const exec::RefusalAttr refusal : refusals.getAsRange<exec::RefusalAttr>())
      if (!refusal.getByCost())
        declines[{refusal.getNode().str(), refusal.getTarget().str()}] = refusal.getReason();
  return declines;
}

/// Gives each node a reason for each listed target that it is not on.
void explainWinner(Program &program, ArrayRef<hal::Target> listed, const Declines &declines,
                   const std::string &verdict) {
  std::map<Program::Node, llvm::StringSet<>> explained;
  for (Program::Refusal &refusal : program.refusals) {
    refusal.isFallback = false;
    explained[refusal.node].insert(refusal.target);
  }
  for (const Program::Step &step : program.steps)
    if (const auto *launch = std::get_if<Program::Launch>(&step))
      for (const Program::Node &node : launch->nodes)
        explained[node].insert(program.deviceOf(*launch).name());
  for (const auto &[node, targets] : explained) {
    for (const hal::Target &target : listed) {
      if (targets.contains(target.name()))
        continue;
      const auto declined = declines.find({node.name, target.name()});
      program.refusals.push_back(
          {node, target.name(), declined != declines.end() ? declined->second : verdict});
    }
  }
}

} // namespace

hal::Result<hal::Compilation> compileAgainstRivals(const hal::CompileRequest &request) {
  std::optional<Job> job(std::in_place, request);
  TENON_TRY_ASSIGN(const hal::Cost spread, job->schedule());
  if (request.targets.size() < 2 || !request.pins.empty())
    return job->finish();
  TENON_TRY_ASSIGN(std::optional<Rival> winner, findWinner(request, job->model(), spread));
  if (!winner)
    return job->finish();

  const Declines declines = declinesIn(job->model());
  const std::vector<std::string> warnings = job->warnings();
  winner->request.dumpDirectory = request.dumpDirectory;
  job.reset();
  Job alone(winner->request);
  TENON_TRY(alone.schedule());
  TENON_TRY_ASSIGN(hal::Compilation compilation, alone.finish());
  for (const std::string &warning : warnings)
    if (!llvm::is_contained(compilation.warnings, warning))
      compilation.warnings.push_back(warning);
  const hal::Objective objective = objectiveFor(winner->cost, spread, request.objective);
  explainWinner(
      compilation.program, request.targets, declines,
      fmt::format("by cost: the whole run takes {} if {} gets all that it can, against {} for the "
                  "best placement found",
                  formatCost(*winner->cost.in(objective), objective),
                  winner->request.targets.front().name(),
                  formatCost(*spread.in(objective), objective)));
  return compilation;
}

} // namespace tenon
