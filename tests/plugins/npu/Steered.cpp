// The npu plugin with other opinions on fusion and loop order. Each of its machines is the same
// chip, and is named after the opinion that it has.

#include "plugins/npu/Compiler.h"
#include "plugins/npu/Description.h"
#include "plugins/npu/Device.h"

#include <tenon/sdk/Plugin.h>

#include <map>
#include <stdexcept>

using namespace tenon;

namespace {

using sdk::Constraint;
using Branch = sdk::ConstraintTree::Branch;

/// Each is for a plain matrix product, whose loops are the rows, the columns and the terms.
const std::map<std::string, void (*)(Branch root)> kProductTrees = {
    {"rows",
     [](Branch root) {
       root.then("rows", {Constraint::intrinsicM()})
           .then("columns", {Constraint::intrinsicN(), Constraint::lanes()});
     }},
    {"columns",
     [](Branch root) {
       root.then("columns", {Constraint::intrinsicN()})
           .then("rows", {Constraint::intrinsicM(), Constraint::lanes()});
     }},
    {"backtracks",
     [](Branch root) {
       root.then("rows", {Constraint::intrinsicM()}).then("rows again", {Constraint::intrinsicM()});
       const Branch columns = root.then("columns", {Constraint::intrinsicN()});
       columns.then("contiguous rows", {Constraint::intrinsicM(), Constraint::contiguousIn(0)});
       columns.then("any rows", {Constraint::intrinsicM(), Constraint::lanes()});
     }},
    {"terms_outside", [](Branch root) { root.thenLoops("terms outside", {2, 0, 1}, 1); }},
    {"unknown_loop", [](Branch root) { root.then("fourth", {Constraint::iterator(3)}); }},
    {"throws_tree", [](Branch) { throw std::runtime_error("no order comes to mind"); }},
};

/// For statements that share a kernel, it asks that the outermost row be each one's columns.
constexpr const char *kSharesColumns = "shares_columns";

struct Rule {
  TenonFusionLayer layer;
  TenonFusionVerdict verdict;
};

const std::map<std::string, Rule> kFusionRules = {
    {"vetoes_loop", {TENON_FUSION_LOOP, TENON_VERDICT_VETO}},
    {"vetoes_memory", {TENON_FUSION_MEMORY, TENON_VERDICT_VETO}},
    {"vetoes_parallel", {TENON_FUSION_PARALLEL, TENON_VERDICT_VETO}},
    {"merges_loop", {TENON_FUSION_LOOP, TENON_VERDICT_MERGE}},
    {"merges_memory", {TENON_FUSION_MEMORY, TENON_VERDICT_MERGE}},
    {"unknown_verdict", {TENON_FUSION_LOOP, 7}},
};

class SteeredCompiler : public npu::Compiler {
public:
  using npu::Compiler::Compiler;

  TenonFusionVerdict fusionVerdict(TenonFusionLayer layer, const sdk::FusionGroup &,
                                   const sdk::FusionGroup &) const override {
    const auto rule = kFusionRules.find(machine().variant);
    const bool applies = rule != kFusionRules.end() && rule->second.layer == layer;
    return applies ? rule->second.verdict : TENON_VERDICT_DEFAULT;
  }

  sdk::ConstraintTree constraintTree(const std::vector<sdk::Statement> &statements) const override {
    sdk::ConstraintTree tree;
    const auto grow = kProductTrees.find(machine().variant);
    if (statements.size() > 1 && machine().variant == kSharesColumns)
      tree.root().then("columns", {Constraint::iterator(1)});
    else if (statements.size() == 1 && statements[0].hasFactors() && grow != kProductTrees.end())
      grow->second(tree.root());
    return tree;
  }
};

std::vector<sdk::Machine> listMachines() {
  std::vector<sdk::Machine> machines;
  auto add = [&, chip = npu::describePresets().front()](const std::string &variant) {
    machines.emplace_back(chip).variant = variant;
  };
  add("indifferent");
  add(kSharesColumns);
  for (const auto &[variant, grow] : kProductTrees)
    add(variant);
  for (const auto &[variant, rule] : kFusionRules)
    add(variant);
  return machines;
}

} // namespace

TENON_PLUGIN("npu", "0.1.0", sdk::descriptionTable<listMachines>(),
             sdk::compilerTable<SteeredCompiler>(), sdk::driverTable<npu::Device>())
