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

enum class FusionLevel : uint8_t { None, Loop };

/// The type in which a model's f32 tensors are stored and multiplied.
enum class Precision : uint8_t { Fp32, Fp16, Bf16 };

struct CompileRequest {
  /// An .onnx file, or .mlir text in the `tn` dialect.
  std::filesystem::path model;
  std::vector<InputBinding> inputs;
  /// Each node goes to the first of these that can run it.
  std::vector<Target> targets;
  /// Takes the nodes that all `targets` decline. Without it, such a node is an error.
  std::optional<Target> fallback;
  FusionLevel fusion = FusionLevel::Loop;
  Precision precision = Precision::Fp32;
  /// Each is unused if empty.
  std::filesystem::path cacheDirectory;
  std::filesystem::path dumpDirectory;
};

struct Compilation {
  Program program;
  /// How many of the program's executables came from the kernel cache.
  size_t cachedExecutables = 0;
  /// Problems that did not stop the compilation, such as a cache that cannot be written.
  std::vector<std::string> warnings;
};

/// Thread-safe.
class Compiler {
public:
  virtual ~Compiler() = default;

  virtual Result<Signature> inspect(const std::filesystem::path &model) const = 0;
  /// Says whether the model allows the request's input shapes, for far less than `compile` costs.
  virtual Result<> canImport(const CompileRequest &request) const = 0;
  virtual Result<Compilation> compile(const CompileRequest &request) const = 0;
};

/// The compiler library's one exported function.
using CompilerEntry = const Compiler *();
inline constexpr const char *kCompilerEntryName = "tenon_compiler_entry";

/// Opens the compiler library beside this one on first use, with its symbols kept local, and never
/// closes it.
Result<const Compiler *> loadCompiler();

} // namespace tenon::hal
