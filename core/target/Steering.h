// Asks a plugin about fusion and loop order through its schedule table, and checks the answers.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>
#include <tenon/sdk/Schedule.h>

namespace tenon {

/// TENON_VERDICT_DEFAULT if the table has no such entry.
llvm::Expected<TenonFusionVerdict> askFusionVerdict(const TenonScheduleTable &table,
                                                    TenonCompiler *compiler, TenonFusionLayer layer,
                                                    const sdk::FusionGroup &producer,
                                                    const sdk::FusionGroup &consumer);

/// Every kind, parent and index in the result is valid. It is empty if the table has no such entry.
llvm::Expected<sdk::ConstraintTree> askConstraintTree(const TenonScheduleTable &table,
                                                      TenonCompiler *compiler,
                                                      llvm::ArrayRef<sdk::Statement> statements);

} // namespace tenon
