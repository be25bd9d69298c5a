// The plugin's side of <tenon/abi/schedule.h>: it reads the questions and writes the tree.
#pragma once

#include <tenon/sdk/Schedule.h>
#include <tenon/sdk/Struct.h>

namespace tenon::sdk::detail {

inline FusionGroup readFusionGroup(const TenonFusionGroup *source) {
  const TenonFusionGroup group = readStruct(source);
  const auto names = readArray(group.operations, group.operation_count, "operations");
  return {group.kind, {names.begin(), names.end()}, readStruct(group.work)};
}

inline Access readAccess(const TenonAccess &source, size_t loopCount) {
  Access access{source.tensor, source.flags, source.type,
                readArray(source.strides, loopCount, "strides"), source.gathered_loops};
  for (const TenonSubscript &subscript :
       readStructs(source.subscripts, source.subscript_count, "subscripts"))
    access.subscripts.push_back({readArray(subscript.steps, loopCount, "steps"), subscript.start});
  return access;
}

inline std::vector<Statement> readStatements(const TenonStatement *first, size_t count) {
  std::vector<Statement> statements;
  for (const TenonStatement &source : readStructs(first, count, "statements")) {
    Statement statement{source.kind, source.type, {}, {}, source.per_term, source.per_result};
    for (const TenonLoop &loop : readStructs(source.loops, source.loop_count, "loops"))
      statement.loops.push_back({loop.extent, loop.kind});
    for (const TenonAccess &access : readStructs(source.accesses, source.access_count, "accesses"))
      statement.accesses.push_back(readAccess(access, source.loop_count));
    statements.push_back(std::move(statement));
  }
  return statements;
}

inline void writeTree(const TenonTreeSink *sink, const ConstraintTree &tree) {
  for (const ConstraintTree::Node &node : tree.nodes) {
    std::vector<TenonConstraint> constraints;
    constraints.reserve(node.constraints.size());
    for (const auto &[kind, statement, argument] : node.constraints)
      constraints.push_back({sizeof(TenonConstraint), kind, statement, argument});
    const TenonConstraintNode written{sizeof(TenonConstraintNode), node.name.c_str(), node.parent,
                                      constraints.data(), constraints.size()};
    sink->add(sink->context, &written);
  }
}

} // namespace tenon::sdk::detail
