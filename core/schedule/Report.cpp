#include "core/schedule/Report.h"

#include "core/exec/Ops.h"
#include "core/schedule/Describe.h"
#include "core/schedule/Schedule.h"
#include "core/tn/Locations.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/InterleavedRange.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/xxhash.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;
using llvm::formatv;
namespace json = llvm::json;

namespace tenon {
namespace {

constexpr std::array<StringLiteral, 6> kClassNames = {"reshape", "elementwise", "broadcast",
                                                      "reduce",  "contraction", "opaque"};

/// Each as `name (OpType)`.
SmallVector<std::string> nodesOf(const LoopNest &nest) {
  SmallVector<Location> locations;
  for (Operation *statement : nest.group)
    statement->walk([&](Operation *op) { locations.push_back(op->getLoc()); });
  const Location all = FusedLoc::get(nest.stored.getContext(), locations);
  return llvm::map_to_vector(tn::sourceNodes(all), [](const tn::SourceNode &node) {
    return json::fixUTF8(formatv("{0} ({1})", node.name, node.opType).str());
  });
}

/// Parallel loops are i0, i1... and reduction loops k2, k3..., numbered in the result's order.
std::string formatLoop(const ScheduledNest &scheduled, unsigned row) {
  const auto &[nest, schedule] = scheduled;
  const ArrayRef<int64_t> threads = schedule.tiling.threads;
  const std::string sharers =
      threads.empty() || threads[row] == 1 ? "" : formatv(" on {0} threads", threads[row]).str();
  return formatv("{0}{1} in 0..{2} step {3}{4}{5}", nest.isParallel(row) ? 'i' : 'k',
                 schedule.order.loops[row], nest.extents[row], schedule.tiling.tiles[row], sharers,
                 row == nest.lanes ? " (lanes)" : "");
}

void printChain(raw_ostream &out, const ScheduledChain &chain, unsigned &groupNumber) {
  out << formatv("  chain on cores {0}-{1}", chain.cores.first, chain.cores.end() - 1);
  if (const std::optional<Blocking> &blocking = chain.blocking; blocking && blocking->depth() > 0)
    out << ", blocks " << llvm::interleaved(blocking->sizes, "x") << " of "
        << llvm::interleaved(blocking->extents, "x") << ", branch \"" << blocking->branch << '"';
  out << '\n';
  for (const ScheduledNest &scheduled : chain.nests) {
    const auto &[nest, schedule] = scheduled;
    out << formatv("    group {0}: {1}", groupNumber++, kClassNames[classOf(nest)]);
    if (const SmallVector<std::string> nodes = nodesOf(nest); !nodes.empty())
      out << " of " << llvm::interleaved(nodes);
    const auto loops = llvm::map_to_vector(
        llvm::seq(nest.loopCount()), [&](unsigned row) { return formatLoop(scheduled, row); });
    out << "\n      branch \"" << schedule.order.branch << "\"\n      for "
        << llvm::interleaved(loops) << formatv("\n      {0:f1} ns", schedule.nanoseconds);
    if (schedule.tiling.isStaged)
      out << ", factors in local memory";
    if (schedule.tiling.depth > 1)
      out << ", dot products of " << schedule.tiling.depth;
    if (const Access &write = nest.writes.front(); write.isLocal || write.isSpilled)
      out << (write.isLocal ? ", result in local memory" : ", result in scratch");
    out << '\n';
  }
}

json::Value toJson(const ScheduledNest &scheduled) {
  const auto &[nest, schedule] = scheduled;
  const auto inverse = invertPermutationVector(llvm::to_vector_of<int64_t>(schedule.order.loops));
  const std::string signature = signatureOf(nest.inOrder({llvm::to_vector_of<unsigned>(inverse)}));
  return json::Object{{"signature", llvm::utohexstr(llvm::xxh3_64bits(signature))},
                      {"kind", kClassNames[classOf(nest)]},
                      {"nodes", json::Array(nodesOf(nest))},
                      {"branch", json::fixUTF8(schedule.order.branch)},
                      {"order", json::Array(schedule.order.loops)},
                      {"lanes", schedule.order.lanes},
                      {"extents", json::Array(nest.extents)},
                      {"tiles", json::Array(schedule.tiling.tiles)},
                      {"threads", json::Array(schedule.tiling.threads)},
                      {"staged", schedule.tiling.isStaged},
                      {"nanoseconds", schedule.nanoseconds}};
}

json::Value toJson(const ScheduledChain &chain) {
  json::Array groups;
  for (const ScheduledNest &nest : chain.nests)
    groups.push_back(toJson(nest));
  json::Object object{{"cores", json::Array{chain.cores.first, chain.cores.count}},
                      {"groups", std::move(groups)}};
  if (chain.blocking)
    object["blocks"] = json::Array(chain.blocking->sizes);
  return object;
}

} // namespace

ScheduleReport reportSchedules(ModuleOp model, const Backends &backends) {
  llvm::StringMap<int64_t> launches;
  model.walk([&](exec::LaunchOp launch) { ++launches[launch.getKernel()]; });

  ScheduleReport report;
  llvm::raw_string_ostream out(report.text);
  json::Array kernels;
  for (auto kernel : model.getOps<ModuleOp>()) {
    const func::FuncOp function = statementsOf(kernel);
    if (!function)
      continue;
    const StringRef name = *kernel.getName();
    out << formatv("{0} on {1}, {2} {3}", name, backends[exec::deviceOf(kernel)].name(),
                   launches[name], launches[name] == 1 ? "launch" : "launches");
    if (auto cycles = kernel->getAttrOfType<IntegerAttr>(exec::kPredictedAttr))
      out << ", " << cycles.getInt() << " cycles predicted";
    out << '\n';
    json::Array chains;
    unsigned groupNumber = 0;
    for (const ScheduledChain &chain : scheduledChainsOf(function)) {
      printChain(out, chain, groupNumber);
      chains.push_back(toJson(chain));
    }
    kernels.push_back(json::Object{
        {"kernel", name}, {"launches", launches[name]}, {"chains", std::move(chains)}});
  }
  report.json = formatv("{0:2}\n", json::Value(std::move(kernels)));
  return report;
}

} // namespace tenon
