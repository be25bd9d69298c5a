// The compiler as the runtime sees it. It lives in a library of its own, so that only a process
// that compiles loads LLVM.
#pragma once

#include "hal/Program.h"
#include "hal/Result.h"
#include "hal/Signature.h"
#include "hal/Target.h"

#include <filesystem>
#include <vector>

namespace tenon::hal {

/// Each level includes those before it.
enum class FusionLevel : uint8_t {
  /// A kernel for each op.
  None,
  /// Producers and epilogues join a loop nest.
  Loop,
  /// Dependent nests share a kernel, and pass their tensors through local memory.
  Stitch,
  /// Independent nests share a launch.
  All,
};

/// How a kernel's loops are chosen. The slow ways are yardsticks for the quick one, and make the
/// same kernels.
enum class Search : uint8_t {
  Quick,
  /// Tries every legal loop order.
  Orders,
  /// Tries every combination of tile sizes.
  Tiles,
};

/// The type in which a model's f32 tensors are stored and multiplied.
enum class Precision : uint8_t { Fp32, Fp16, Bf16 };

/// Sends the nodes whose name or op type matches a glob to one target.
struct Pin {
  std::string pattern;
  Target target;
};

/// Has a model give its intermediate values instead of its outputs. A stage is one of its nodes, or
/// in .mlir text one op; they are numbered in order.
struct Probe {
  /// If set, the model ends after this stage, and gives just what the rest would read. So all
  /// before is fused as usual. Otherwise it gives the results of every stage.
  std::optional<size_t> lastStage;
};

/// Where one output of a probed model comes from.
struct ProbedValue {
  size_t stage = 0;
  Program::Node node;
  /// Those in the body of a loop or a branch.
  std::vector<Program::Node> inner;
};

struct CompileRequest {
  /// An .onnx file, or .mlir text in `tn`, TOSA or Linalg.
  std::filesystem::path model;
  std::vector<InputBinding> inputs;
  /// Files of functions, in .onnx or .mlir, that give custom ops their meaning.
  std::vector<std::filesystem::path> operators;
  /// The nodes are spread over these by cost.
  std::vector<Target> targets;
  /// Takes the nodes that all `targets` decline. Without it, such a node is an error. It is
  /// unused if one of them is of its plugin.
  std::optional<Target> fallback;
  /// Of those that match a node, the last decides. Their targets need not be among the others.
  std::vector<Pin> pins;
  Objective objective = Objective::Latency;
  FusionLevel fusion = FusionLevel::All;
  /// Whether the scheduler follows the plugins' constraint trees.
  bool isInfluenced = true;
  Search search = Search::Quick;
  Precision precision = Precision::Fp32;
  std::optional<Probe> probe;
  /// Each is unused if empty.
  std::filesystem::path cacheDirectory;
  std::filesystem::path dumpDirectory;
};

struct StageTime {
  std::string name;
  double seconds = 0;
  /// Of all the process's threads.
  double processorSeconds = 0;
};

struct Compilation {
  Program program;
  /// How many of the program's executables came from the kernel cache.
  size_t cachedExecutables = 0;
  /// Problems that did not stop the compilation, such as a cache that cannot be written.
  std::vector<std::string> warnings;
  /// In the order in which they ran, from the import on.
  std::vector<StageTime> stages;
  /// Of those and all else.
  double seconds = 0;
  /// With a probe, one for each output.
  std::vector<ProbedValue> probed;
};

/// Thread-safe.
class Compiler {
public:
  virtual ~Compiler() = default;

  virtual Result<Signature> inspect(const std::filesystem::path &model) const = 0;
  /// Says whether the model allows the request's input shapes, for far less than `compile` costs.
  virtual Result<> canImport(const CompileRequest &request) const = 0;
  virtual Result<Compilation> compile(const CompileRequest &request) const = 0;
  /// Validates a target's compiler: its tables, native half, dialect and rules.
  virtual Result<> check(const Target &target) const = 0;
  /// The outputs by the definitions of the primitives, slowly and on no target. The shapes must be
  /// fixed.
  virtual Result<std::vector<Tensor>> evaluate(const CompileRequest &request,
                                               std::span<const Tensor> inputs) const = 0;
};

/// The compiler library's one exported function.
using CompilerEntry = const Compiler *();
inline constexpr const char *kCompilerEntryName = "tenon_compiler_entry";

/// Opens the compiler library beside this one on first use, with its symbols kept local, and never
/// closes it.
Result<const Compiler *> loadCompiler();

} // namespace tenon::hal
