#include "core/target/Backend.h"

#include "core/target/Digest.h"
#include "core/target/Faults.h"
#include "core/target/IrView.h"
#include "core/target/NativeHalf.h"
#include "core/target/PluginDialect.h"
#include "core/target/Rules.h"
#include "core/target/Steering.h"
#include "core/tile/Ops.h"
#include "core/tn/Ops.h"
#include "hal/Description.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <tenon/sdk/Struct.h>

#include <cmath>

using namespace mlir;

namespace tenon {
namespace {

llvm::Error checkVersions(const TenonCompilerTable &table) {
  const std::tuple<StringRef, uint32_t, uint32_t> versions[] = {
      {"tn", table.tn_version, TENON_TN_VERSION},
      {"tile", table.tile_version, TENON_TILE_VERSION},
      {"the rule language", table.rules_version, TENON_RULES_VERSION}};
  for (auto [subject, wanted, newest] : versions)
    if (wanted == 0 || wanted > newest)
      return fault("it needs version {0} of {1}, but this compiler has version {2}", wanted,
                   subject, newest);
  return llvm::Error::success();
}

llvm::Error checkCompilerTable(const TenonCompilerTable &table, const sdk::Machine &machine) {
  if (llvm::Error error = requireEntries(
          "compiler", {{"create", table.create}, {"destroy", table.destroy}, {"cost", table.cost}}))
    return error;
  if (llvm::Error error = checkVersions(table))
    return error;
  if (!table.emit == !table.native_library)
    return fault("its compiler table must set exactly one of 'emit' and 'native_library'");
  if (table.native_library && StringRef(table.native_library).contains('/'))
    return fault("its native half '{0}' must be a file name, with no folder", table.native_library);
  if (machine.level == TENON_LEVEL_LOOP && !machine.workgroups && !table.native_library)
    return fault("only a native plugin can take kernels at loop level without workgroups");
  return callPlugin("reading its compiler table", [&](const TenonSink *error) {
    return sdk::guard(error, [&] { sdk::checkExtensions(table.extensions); });
  });
}

std::filesystem::path nativeLibraryOf(const hal::Plugin &plugin, const TenonCompilerTable &table) {
  return plugin.path().parent_path() / "native" / table.native_library;
}

bool isValidAmount(double amount) {
  return std::isfinite(amount) && amount >= 0;
}

template <typename Work>
Work withSize(Work work) {
  work.struct_size = sizeof(Work);
  return work;
}

FailureOr<double> totalOf(FailureOr<TenonCost> cost) {
  if (failed(cost))
    return failure();
  return cost->nanoseconds;
}

FailureOr<Duration> durationOf(FailureOr<TenonCost> cost) {
  if (failed(cost))
    return failure();
  return Duration{cost->nanoseconds, cost->latency_ns};
}

FailureOr<hal::Cost> priceOf(FailureOr<TenonCost> cost) {
  if (failed(cost))
    return failure();
  return hal::Cost{cost->nanoseconds,
                   cost->has_joules ? std::optional(cost->joules) : std::nullopt};
}

} // namespace

Backend::Backend(MLIRContext *context, hal::Target target)
    : context_(context), target_(std::move(target)) {}

Backend::~Backend() {
  const hal::PluginCall call = enter("destroying its compiler");
  rules_.reset();
  native_.reset();
  compiler_.reset();
}

FailureOr<std::unique_ptr<Backend>> Backend::load(MLIRContext *context, const hal::Target &target) {
  context->loadDialect<tn::TnDialect, tile::TileDialect, func::FuncDialect>();
  std::unique_ptr<Backend> backend(new Backend(context, target));
  const hal::PluginCall call = backend->enter("loading its compiler");
  for (auto step : {&Backend::readTables, &Backend::createCompilers, &Backend::loadRules,
                    &Backend::computeFingerprint})
    if (llvm::Error error = std::invoke(step, *backend))
      return backend->report(UnknownLoc::get(context), std::move(error));
  return backend;
}

llvm::Error Backend::readTables() {
  const TenonCompilerTable *table = target_.plugin->compilerTable();
  if (!table)
    return fault("it has no compiler, so it can only run what was compiled elsewhere");
  table_ = sdk::readStruct(table);
  if (llvm::Error error = checkCompilerTable(table_, machine()))
    return error;
  if (table_.schedule)
    steering_ = sdk::readStruct(table_.schedule);
  costs_ = sdk::readStruct(table_.cost);
  return requireEntries("cost", {{"group", costs_.group},
                                 {"tile", costs_.tile},
                                 {"copy", costs_.copy},
                                 {"launch", costs_.launch},
                                 {"transfer", costs_.transfer}});
}

llvm::Error Backend::createCompilers() {
  sdk::MachineView view(machine());
  TenonCompiler *compiler = nullptr;
  auto create = [&](const TenonSink *error) { return table_.create(view.get(), &compiler, error); };
  if (llvm::Error error = callPlugin("creating its compiler", create))
    return error;
  compiler_ = {compiler, table_.destroy};
  if (!table_.native_library)
    return llvm::Error::success();
  return NativeHalf::open(context_, nativeLibraryOf(*target_.plugin, table_), view.get())
      .moveInto(native_);
}

bool Backend::mentions(StringRef name) const {
  return StringRef(table_.rules).contains(("\"" + name + "\"").str());
}

llvm::Error Backend::loadRules() {
  Dialect *dialect = nullptr;
  if (table_.dialect)
    if (llvm::Error error =
            loadPluginDialect(context_, target_.plugin->name(), table_.dialect).moveInto(dialect))
      return error;
  RuleFunctions functions = constraintLibrary(machine());
  if (llvm::Error error = addCallbacks(functions, table_, compiler_.get()))
    return error;
  return Rules::load(context_, sdk::readString(table_.rules), dialect, functions).moveInto(rules_);
}

llvm::Error Backend::computeFingerprint() {
  SmallVector<std::filesystem::path, 2> libraries = {target_.plugin->path()};
  if (native_)
    libraries.push_back(nativeLibraryOf(*target_.plugin, table_));

  std::string parts = hal::canonicalJson(machine());
  for (const std::filesystem::path &library : libraries) {
    llvm::Expected<std::string> part = digestOfFile(library);
    if (!part)
      return part.takeError();
    parts += *part;
  }
  fingerprint_ = digest(parts);
  return llvm::Error::success();
}

InFlightDiagnostic Backend::emitFault(Location location) const {
  const std::string &plugin = target_.plugin->name();
  InFlightDiagnostic fault = emitError(location) << "plugin '" << plugin << "': ";
  fault.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringAttr::get(context_, plugin));
  return fault;
}

LogicalResult Backend::report(Location location, llvm::Error error) const {
  if (!error)
    return success();
  return emitFault(location) << toString(std::move(error));
}

template <typename Ask, typename... Work>
FailureOr<TenonCost> Backend::askCost(StringRef subject, Ask ask, const Work *...work) const {
  const hal::PluginCall call = enter("its cost model");
  TenonCost cost{};
  llvm::Error error = callPlugin("the cost of a " + subject, [&](const TenonSink *message) {
    return ask(compiler_.get(), work..., &cost, message);
  });
  if (!error && !isValidAmount(cost.nanoseconds))
    error = fault("the cost of a {0} is {1} nanoseconds", subject, cost.nanoseconds);
  if (!error && cost.has_joules && !isValidAmount(cost.joules))
    error = fault("the cost of a {0} is {1} joules", subject, cost.joules);
  if (!error && !(isValidAmount(cost.latency_ns) && cost.latency_ns <= cost.nanoseconds))
    error = fault("the cost of a {0} is {1} nanoseconds, of which {2} are latency", subject,
                  cost.nanoseconds, cost.latency_ns);
  if (error)
    return report(UnknownLoc::get(context_), std::move(error));
  return cost;
}

FailureOr<double> Backend::cost(const TenonGroupWork &work) const {
  const TenonGroupWork sized = withSize(work);
  return totalOf(askCost("group", costs_.group, &sized));
}

FailureOr<double> Backend::cost(const TenonTileWork &work) const {
  const TenonTileWork sized = withSize(work);
  return totalOf(askCost("tile", costs_.tile, &sized));
}

FailureOr<double> Backend::cost(const TenonCopyWork &work) const {
  const TenonCopyWork sized = withSize(work);
  return totalOf(askCost("copy", costs_.copy, &sized));
}

FailureOr<Duration> Backend::duration(const TenonTileWork &work) const {
  const TenonTileWork sized = withSize(work);
  return durationOf(askCost("tile", costs_.tile, &sized));
}

FailureOr<Duration> Backend::duration(const TenonCopyWork &work) const {
  const TenonCopyWork sized = withSize(work);
  return durationOf(askCost("copy", costs_.copy, &sized));
}

FailureOr<hal::Cost> Backend::price(const TenonGroupWork &work) const {
  const TenonGroupWork sized = withSize(work);
  return priceOf(askCost("group", costs_.group, &sized));
}

FailureOr<hal::Cost> Backend::price(const TenonTransferWork &work) const {
  const TenonTransferWork sized = withSize(work);
  return priceOf(askCost("transfer", costs_.transfer, &sized));
}

FailureOr<hal::Cost> Backend::launchPrice() const {
  return priceOf(askCost("launch", costs_.launch));
}

FailureOr<double> Backend::launchCost() const {
  return totalOf(askCost("launch", costs_.launch));
}

FailureOr<TenonFusionVerdict> Backend::fusionVerdict(TenonFusionLayer layer,
                                                     const sdk::FusionGroup &producer,
                                                     const sdk::FusionGroup &consumer) const {
  const hal::PluginCall call = enter("its fusion rules");
  llvm::Expected<TenonFusionVerdict> verdict =
      askFusionVerdict(steering_, compiler_.get(), layer, producer, consumer);
  if (!verdict)
    return report(UnknownLoc::get(context_), verdict.takeError());
  return *verdict;
}

FailureOr<sdk::ConstraintTree> Backend::constraintTree(ArrayRef<sdk::Statement> statements) const {
  const hal::PluginCall call = enter("its constraint tree");
  llvm::Expected<sdk::ConstraintTree> tree =
      askConstraintTree(steering_, compiler_.get(), statements);
  if (!tree)
    return report(UnknownLoc::get(context_), tree.takeError());
  return std::move(*tree);
}

FailureOr<Operation *> Backend::claim(Operation *op, std::string *refusal,
                                      function_ref<void(Operation *)> onErase) const {
  const hal::PluginCall call = enter("its rules");
  Location location = op->getLoc();
  llvm::Expected<Operation *> claimed = rules_->claim(op, refusal, onErase);
  if (!claimed)
    return report(location, claimed.takeError());
  return *claimed;
}

bool Backend::owns(Operation *op) const {
  return rules_->owns(op);
}

FailureOr<std::optional<std::string>> Backend::applyRules(ModuleOp kernel) const {
  // A native plugin's passes take upstream dialects as they are.
  if (isNative())
    return std::optional<std::string>();
  const hal::PluginCall call = enter("its rules");
  llvm::Expected<std::optional<std::string>> refusal = rules_->legalize(kernel);
  if (!refusal)
    return report(kernel.getLoc(), refusal.takeError());
  return std::move(*refusal);
}

LogicalResult Backend::addPasses(OpPassManager &pipeline) const {
  return native_ ? report(UnknownLoc::get(context_), native_->addPasses(pipeline)) : success();
}

llvm::Error Backend::emitPortable(ModuleOp kernel, const TenonSink *binary) const {
  const TenonOp *body = toHandle(&kernel.getBody()->front());
  return callPlugin("its emitter", [&](const TenonSink *error) {
    return table_.emit(compiler_.get(), &irTable(), body, binary, error);
  });
}

FailureOr<std::string> Backend::emit(ModuleOp legalKernel) const {
  const hal::PluginCall call = enter("its emitter");
  sdk::StringSink binary;
  llvm::Error error =
      native_ ? native_->emit(legalKernel, binary.get()) : emitPortable(legalKernel, binary.get());
  if (failed(report(legalKernel.getLoc(), std::move(error))))
    return failure();
  return binary.take();
}

FailureOr<std::string> Backend::encodeConstant(OpOperand &operand, ArrayRef<char> elements) const {
  const hal::PluginCall call = enter("its constant encoder");
  sdk::StringSink encoded;
  const auto encode = [&](const TenonSink *error) {
    return table_.encode_constant(compiler_.get(), &irTable(), toHandle(operand.getOwner()),
                                  operand.getOperandNumber(), elements.data(), elements.size(),
                                  encoded.get(), error);
  };
  if (failed(report(operand.getOwner()->getLoc(), callPlugin("its constant encoder", encode))))
    return failure();
  return encoded.take();
}

FailureOr<std::string> Backend::link(ArrayRef<TenonLinkedLaunch> launches) const {
  const hal::PluginCall call = enter("its link step");
  sdk::StringSink binary;
  const auto join = [&](const TenonSink *error) {
    return table_.link(compiler_.get(), launches.data(), launches.size(), binary.get(), error);
  };
  if (failed(report(UnknownLoc::get(context_), callPlugin("its link step", join))))
    return failure();
  return binary.take();
}

FailureOr<Backends> Backends::load(MLIRContext *context, ArrayRef<hal::Target> targets) {
  Backends backends;
  for (const hal::Target &target : targets) {
    FailureOr<std::unique_ptr<Backend>> backend = Backend::load(context, target);
    if (failed(backend))
      return failure();
    backends.add(std::move(*backend));
  }
  return backends;
}

} // namespace tenon
