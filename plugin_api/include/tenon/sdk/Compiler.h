// A plugin's compiler as a C++ class:
//
//   class AcmeCompiler : public tenon::sdk::Compiler {
//   public:
//     using Compiler::Compiler;
//     static constexpr const char *kDialect = tenon_embedded_dialect;
//     static constexpr const char *kRules = tenon_embedded_rules;
//     static std::vector<Callback> callbacks();
//     Bytes emit(Op kernel) const override;
//   };
//
// `compilerTable<AcmeCompiler>()` then goes in TENON_PLUGIN.
#pragma once

#include <tenon/abi/compiler.h>
#include <tenon/sdk/Bytes.h>
#include <tenon/sdk/Callback.h>
#include <tenon/sdk/CostModel.h>
#include <tenon/sdk/Ir.h>
#include <tenon/sdk/ScheduleAbi.h>
#include <tenon/sdk/Struct.h>

#include <cstdint>
#include <type_traits>
#include <vector>

/// The texts that `tenon_add_plugin` embeds for its DIALECT and RULES.
extern "C" const char tenon_embedded_dialect[]; // NOLINT(readability-identifier-naming)
extern "C" const char tenon_embedded_rules[];   // NOLINT(readability-identifier-naming)

namespace tenon::sdk {

/// One of the launches that `Compiler::link` joins.
struct LinkedLaunch {
  ByteView binary;
  /// The kernel's arguments, inputs first.
  std::vector<TenonLinkedRange> ranges;
  std::size_t inputCount = 0;
};

/// The compiler for one machine. Several threads call it at once, and its answers must depend only
/// on the machine and the question. A derived class redeclares the static members that it needs.
class Compiler : public CostModel {
public:
  using CostModel::CostModel;

  /// IRDL text for a dialect that has the plugin's name.
  static constexpr const char *kDialect = nullptr;
  /// PDL text.
  static constexpr const char *kRules = nullptr;
  static std::vector<Callback> callbacks() { return {}; }

  /// The file name of a native half, which then emits in place of `emit`.
  static constexpr const char *kNativeLibrary = nullptr;

  /// The executable for a `tile.kernel` whose work the rules have rewritten, or for a `func.func`
  /// around one op that they claimed. The buffers of that are the op's operands, and then its
  /// results.
  virtual Bytes emit(Op /*kernel*/) const {
    throw Error(TENON_ERROR_UNSUPPORTED, "the compiler has neither an emitter nor a native half");
  }

  /// What to store, and to pass to the kernel, in place of a constant operand of a claimed op.
  /// Empty leaves its dense `elements` as they are. An override is public, here and below.
  virtual Bytes encodeConstant(Op /*op*/, std::size_t /*operand*/, ByteView /*elements*/) const {
    return {};
  }

  /// One executable for launches that follow one another. Its buffers are the constants that they
  /// read, and last the arena that holds all else. Without an override, nothing is linked.
  virtual Bytes link(const std::vector<LinkedLaunch> & /*launches*/) const { return {}; }

  /// Whether two groups may, or must, merge at this layer of fusion.
  virtual TenonFusionVerdict fusionVerdict(TenonFusionLayer /*layer*/,
                                           const FusionGroup & /*producer*/,
                                           const FusionGroup & /*consumer*/) const {
    return TENON_VERDICT_DEFAULT;
  }

  /// The preferred orders of one statement's loops, or of the parallel loops that several share.
  virtual ConstraintTree constraintTree(const std::vector<Statement> & /*statements*/) const {
    return {};
  }
};

namespace detail {

inline Compiler *toCompiler(TenonCompiler *handle) {
  return reinterpret_cast<Compiler *>(handle);
}

template <typename Derived>
TenonStatus createCompiler(const TenonMachine *machine, TenonCompiler **handle,
                           const TenonSink *error) {
  return guard(error, [&] {
    Compiler *compiler = new Derived(readMachine(machine));
    *handle = reinterpret_cast<TenonCompiler *>(compiler);
  });
}

inline void destroyCompiler(TenonCompiler *handle) {
  delete toCompiler(handle);
}

inline TenonCost toAbi(const Cost &cost) {
  return {cost.nanoseconds, cost.joules.value_or(0), cost.joules.has_value(), cost.latencyNs};
}

template <typename Work, Cost (CostModel::*Method)(const Work &) const>
TenonStatus workCost(TenonCompiler *handle, const Work *work, TenonCost *cost,
                     const TenonSink *error) {
  return guard(error, [&] { *cost = toAbi((toCompiler(handle)->*Method)(readStruct(work))); });
}

inline TenonStatus launchCost(TenonCompiler *handle, TenonCost *cost, const TenonSink *error) {
  return guard(error, [&] { *cost = toAbi(toCompiler(handle)->launchCost()); });
}

inline constexpr TenonCostTable kCostTable{sizeof(TenonCostTable),
                                           workCost<TenonGroupWork, &CostModel::groupCost>,
                                           workCost<TenonTileWork, &CostModel::tileCost>,
                                           workCost<TenonCopyWork, &CostModel::copyCost>,
                                           launchCost,
                                           workCost<TenonTransferWork, &CostModel::transferCost>};

inline TenonStatus fusionVerdict(TenonCompiler *handle, TenonFusionLayer layer,
                                 const TenonFusionGroup *producer, const TenonFusionGroup *consumer,
                                 TenonFusionVerdict *verdict, const TenonSink *error) {
  return guard(error, [&] {
    *verdict = toCompiler(handle)->fusionVerdict(layer, readFusionGroup(producer),
                                                 readFusionGroup(consumer));
  });
}

inline TenonStatus constraintTree(TenonCompiler *handle, const TenonStatement *statements,
                                  size_t count, const TenonTreeSink *tree, const TenonSink *error) {
  return guard(error, [&] {
    writeTree(tree, toCompiler(handle)->constraintTree(readStatements(statements, count)));
  });
}

/// The core need not describe its groups to a compiler that has no opinion of them.
template <typename Derived>
inline constexpr bool kHasFusionRules =
    !std::is_same_v<decltype(&Derived::fusionVerdict), decltype(&Compiler::fusionVerdict)>;

template <typename Derived>
inline constexpr TenonScheduleTable kScheduleTable{
    sizeof(TenonScheduleTable), kHasFusionRules<Derived> ? fusionVerdict : nullptr, constraintTree};

inline TenonStatus runCallback(TenonCompiler *handle, const void *callback,
                               const TenonRuleCall *call, const TenonSink *error) {
  Verdict verdict;
  const TenonStatus status = guard(error, [&] {
    verdict = static_cast<const Callback *>(callback)->call(*toCompiler(handle), *call);
  });
  if (status != TENON_OK || verdict.accepted)
    return status;
  write(error, verdict.reason);
  return TENON_ERROR_UNSUPPORTED;
}

inline std::vector<TenonCallback> toAbi(const std::vector<Callback> &callbacks) {
  std::vector<TenonCallback> entries;
  entries.reserve(callbacks.size());
  for (const Callback &callback : callbacks)
    entries.push_back(
        {sizeof(TenonCallback), callback.name.c_str(), callback.kind, &callback, runCallback});
  return entries;
}

inline void writeBytes(const TenonSink *sink, const Bytes &bytes) {
  sink->write(sink->context, bytes.data(), bytes.size());
}

inline TenonStatus emitKernel(TenonCompiler *handle, const TenonIrTable *ir, const TenonOp *kernel,
                              const TenonSink *binary, const TenonSink *error) {
  return guard(error, [&] { writeBytes(binary, toCompiler(handle)->emit(Op(ir, kernel))); });
}

inline TenonStatus encodeConstant(TenonCompiler *handle, const TenonIrTable *ir, const TenonOp *op,
                                  size_t operand, const void *data, size_t size,
                                  const TenonSink *encoded, const TenonSink *error) {
  return guard(error, [&] {
    writeBytes(encoded, toCompiler(handle)->encodeConstant(Op(ir, op), operand, {data, size}));
  });
}

inline TenonStatus link(TenonCompiler *handle, const TenonLinkedLaunch *first, size_t count,
                        const TenonSink *binary, const TenonSink *error) {
  return guard(error, [&] {
    std::vector<LinkedLaunch> launches;
    for (const TenonLinkedLaunch &raw : readStructs(first, count, "launches"))
      launches.push_back({{raw.binary, raw.binary_size},
                          {raw.ranges, raw.ranges + raw.range_count},
                          raw.input_count});
    writeBytes(binary, toCompiler(handle)->link(launches));
  });
}

template <typename Derived>
TenonCompilerTable makeCompilerTable(const std::vector<TenonCallback> &callbacks) {
  auto table = makeStruct<TenonCompilerTable>();
  table.tn_version = TENON_TN_VERSION;
  table.tile_version = TENON_TILE_VERSION;
  table.rules_version = TENON_RULES_VERSION;
  table.create = createCompiler<Derived>;
  table.destroy = destroyCompiler;
  table.cost = &kCostTable;
  table.dialect = Derived::kDialect;
  table.rules = Derived::kRules;
  table.callbacks = callbacks.data();
  table.callback_count = callbacks.size();
  table.native_library = Derived::kNativeLibrary;
  table.emit = table.native_library ? nullptr : emitKernel;
  table.schedule = &kScheduleTable<Derived>;
  if (!std::is_same_v<decltype(&Derived::encodeConstant), decltype(&Compiler::encodeConstant)>)
    table.encode_constant = encodeConstant;
  if (!std::is_same_v<decltype(&Derived::link), decltype(&Compiler::link)>)
    table.link = link;
  return table;
}

} // namespace detail

/// `Derived` extends Compiler, and is constructed from a Machine.
template <typename Derived>
const TenonCompilerTable *compilerTable() {
  static const std::vector<Callback> callbacks = Derived::callbacks();
  static const std::vector<TenonCallback> entries = detail::toAbi(callbacks);
  static const TenonCompilerTable table = detail::makeCompilerTable<Derived>(entries);
  return &table;
}

} // namespace tenon::sdk
