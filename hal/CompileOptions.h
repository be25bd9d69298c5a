// What a user may say about compiling, on the command line or through the C API, and the
// compilations that it calls for.
#pragma once

#include "hal/Compiler.h"
#include "hal/Preferences.h"
#include "hal/Shapes.h"

#include <array>

namespace tenon::hal {

/// Each lists its enumerators in order.
inline constexpr std::array kFusionNames = {"none", "loop", "stitch", "all"};
inline constexpr std::array kSearchNames = {"quick", "orders", "tiles"};
inline constexpr std::array kPrecisionNames = {"fp32", "fp16", "bf16"};
inline constexpr std::array kObjectiveNames = {"latency", "energy"};

struct CompileOptions {
  /// Each makes variants of its own, and may list several targets.
  std::vector<std::string> targets;
  /// If empty, this host.
  std::string fallback;
  bool noFallback = false;
  std::optional<Objective> objective;
  /// Each PATTERN=TARGET.
  std::vector<std::string> pins;
  std::vector<std::string> shapes;
  std::vector<std::filesystem::path> operators;
  /// Each TARGET.KEY=VALUE.
  std::vector<std::string> targetOptions;
  std::optional<FusionLevel> fusion;
  bool noInfluence = false;
  std::optional<Search> search;
  std::optional<Precision> precision;
  std::filesystem::path dumpDirectory;
};

/// One for each --target, yet without a model and its inputs.
Result<std::vector<CompileRequest>> makeRequests(const CompileOptions &options,
                                                 const Registry &registry);

/// Asks for the shapes of `given`, which match `declared`, or without them for the declared ones.
/// Ranges stay, unless tensors are given and a target needs fixed sizes.
Result<> bindInputs(CompileRequest &request, const DeclaredTensors &declared,
                    std::span<const Tensor> given);

/// Compiles `model` for each request, and within that for each set of inputs.
Result<std::vector<Compilation>> compileVariants(const std::filesystem::path &model,
                                                 std::span<const CompileRequest> requests,
                                                 std::span<const DeclaredTensors> inputSets,
                                                 std::span<const Tensor> given, const Warn &warn);

/// What the options mean for a model that is compiled already. One that it cannot honour is an
/// error, since ignoring it would mislead.
Result<Preferences> preferencesForArtifact(const CompileOptions &options,
                                           const std::filesystem::path &file);
/// What they mean for the variants that they have just made.
Preferences preferencesForCompiled(const CompileOptions &options);

} // namespace tenon::hal
