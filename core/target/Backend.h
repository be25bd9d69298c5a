// The compiler's view of one target: its machine, its costs, its rules and its emitter.
#pragma once

#include "hal/Cost.h"
#include "hal/PluginCall.h"
#include "hal/Target.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/PassManager.h>
#include <tenon/abi/compiler.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

namespace sdk {
struct ConstraintTree;
struct FusionGroup;
struct Statement;
} // namespace sdk

class NativeHalf;
class Rules;

/// How long an instruction takes, in nanoseconds.
struct Duration {
  double total = 0;
  /// The last part of it, in which the engine already works on its next instruction.
  double latency = 0;
};

/// Thread-safe once loaded. It must not outlive its context. Every failure has emitted an error
/// that names the plugin.
class Backend {
public:
  /// Validates the plugin's tables, opens its native half, registers its dialect and checks its
  /// rules. This loads dialects, so no pass may be running.
  static mlir::FailureOr<std::unique_ptr<Backend>> load(mlir::MLIRContext *context,
                                                        const hal::Target &target);
  ~Backend();

  const hal::Target &target() const { return target_; }
  const sdk::Machine &machine() const { return target_.machine; }
  std::string name() const { return target_.name(); }
  bool isNative() const { return native_ != nullptr; }

  /// In nanoseconds. `struct_size` need not be set.
  mlir::FailureOr<double> cost(const TenonGroupWork &work) const;
  mlir::FailureOr<double> cost(const TenonTileWork &work) const;
  mlir::FailureOr<double> cost(const TenonCopyWork &work) const;
  mlir::FailureOr<double> launchCost() const;
  mlir::FailureOr<Duration> duration(const TenonTileWork &work) const;
  mlir::FailureOr<Duration> duration(const TenonCopyWork &work) const;

  /// With the joules, if the plugin knows them.
  mlir::FailureOr<hal::Cost> price(const TenonGroupWork &work) const;
  mlir::FailureOr<hal::Cost> price(const TenonTransferWork &work) const;
  mlir::FailureOr<hal::Cost> launchPrice() const;

  /// If not, every verdict is TENON_VERDICT_DEFAULT.
  /// Whether its rules have this string, as one that claims a composite by name does.
  bool mentions(llvm::StringRef name) const;
  bool hasFusionRules() const { return steering_.fusion_verdict != nullptr; }
  mlir::FailureOr<TenonFusionVerdict> fusionVerdict(TenonFusionLayer layer,
                                                    const sdk::FusionGroup &producer,
                                                    const sdk::FusionGroup &consumer) const;
  /// The plugin's preferences for the statements' loops, with every index checked.
  mlir::FailureOr<sdk::ConstraintTree>
  constraintTree(llvm::ArrayRef<sdk::Statement> statements) const;

  /// Tries the rules rooted at a `tn` op, in place. Returns the op of the plugin's dialect that
  /// replaced it, or null if none did. It erases the op and the producers that only that needed,
  /// and shows each to `onErase` first. If the plugin declines with a reason, that is stored in
  /// `refusal`.
  mlir::FailureOr<mlir::Operation *>
  claim(mlir::Operation *op, std::string *refusal = nullptr,
        llvm::function_ref<void(mlir::Operation *)> onErase = nullptr) const;
  /// Whether `op` is of the plugin's dialect.
  bool owns(mlir::Operation *op) const;

  /// Rewrites a kernel. Returns nothing if it is now legal, and otherwise the reason why not. A
  /// refusal emits no diagnostic; rules that never converge or leave invalid IR are failures.
  mlir::FailureOr<std::optional<std::string>> applyRules(mlir::ModuleOp kernel) const;
  /// Adds the passes, if the plugin is native, that come between the rules and `emit`.
  mlir::LogicalResult addPasses(mlir::OpPassManager &pipeline) const;
  /// The bytes of the kernel's executable.
  mlir::FailureOr<std::string> emit(mlir::ModuleOp legalKernel) const;

  bool encodesConstants() const { return table_.encode_constant != nullptr; }
  /// What replaces the `elements` of a constant operand of a claimed op; empty if they stay.
  mlir::FailureOr<std::string> encodeConstant(mlir::OpOperand &operand,
                                              llvm::ArrayRef<char> elements) const;

  bool links() const { return table_.link != nullptr; }
  mlir::FailureOr<std::string> link(llvm::ArrayRef<TenonLinkedLaunch> launches) const;

  /// Marks this thread as being in the plugin, while the result lives.
  hal::PluginCall enter(std::string_view call) const { return {target_.plugin->name(), call}; }
  /// Starts an error that names the plugin, and has that name as its metadata.
  mlir::InFlightDiagnostic emitFault(mlir::Location location) const;

  /// A digest of the plugin's libraries and the machine.
  std::string fingerprint() const { return fingerprint_; }

private:
  Backend(mlir::MLIRContext *context, hal::Target target);

  llvm::Error readTables();
  llvm::Error createCompilers();
  llvm::Error loadRules();
  llvm::Error computeFingerprint();

  template <typename Ask, typename... Work>
  mlir::FailureOr<TenonCost> askCost(llvm::StringRef subject, Ask ask, const Work *...work) const;
  llvm::Error emitPortable(mlir::ModuleOp kernel, const TenonSink *binary) const;
  /// Emits `error`, if there is one, under the plugin's name.
  mlir::LogicalResult report(mlir::Location location, llvm::Error error) const;

  mlir::MLIRContext *context_;
  hal::Target target_;
  TenonCompilerTable table_{};
  TenonCostTable costs_{};
  TenonScheduleTable steering_{};
  std::unique_ptr<TenonCompiler, void (*)(TenonCompiler *)> compiler_{nullptr, nullptr};
  std::unique_ptr<NativeHalf> native_;
  std::unique_ptr<Rules> rules_;
  std::string fingerprint_;
};

/// The backends of one compilation, indexed by device number.
class Backends {
public:
  /// Loads one backend for each target, in order.
  static mlir::FailureOr<Backends> load(mlir::MLIRContext *context,
                                        llvm::ArrayRef<hal::Target> targets);

  void add(std::unique_ptr<Backend> backend) { backends_.push_back(std::move(backend)); }
  unsigned size() const { return backends_.size(); }
  const Backend &operator[](unsigned device) const { return *backends_[device]; }

private:
  std::vector<std::unique_ptr<Backend>> backends_;
};

} // namespace tenon
