// The steps from a model's file to something that runs, which the subcommands share.
#pragma once

#include "hal/Compiler.h"
#include "hal/Executor.h"
#include "hal/Registry.h"
#include "tools/tenon/Commands.h"

namespace tenon::cli {

/// Loads the installed plugins and `libraries`, and warns of those that had to be passed over.
hal::Result<hal::Registry> loadPlugins(const hal::Registry::Paths &libraries);

struct Model {
  std::filesystem::path file;
  /// With --shape applied.
  hal::Signature signature;
  /// Set if the file is compiled already.
  std::optional<hal::Program> artifact;
};

struct CompiledModel {
  hal::Program program;
  size_t cachedKernels = 0;
  /// Unset for an artifact.
  std::optional<double> compileSeconds;
};

/// The plugins, and the user's choices of how to compile with them.
class Session {
public:
  static hal::Result<Session> create(const CompileOptions &options);

  hal::Result<Model> open(const std::filesystem::path &file) const;

  /// Specializes the model on `inputs`, which match its signature, or without them on the
  /// signature's own shapes.
  hal::Result<CompiledModel> compile(const Model &model,
                                     std::span<const hal::Tensor> inputs = {}) const;

  hal::Result<hal::Executor> load(const hal::Program &program, uint32_t threads) const;

private:
  Session(CompileOptions options, hal::Registry registry);

  hal::Result<> checkOptionsFit(const hal::Program &artifact) const;
  hal::Result<hal::CompileRequest> makeRequest() const;

  CompileOptions options_;
  hal::Registry registry_;
  /// Empty for "auto", which is resolved only to compile.
  std::vector<hal::Target> namedTargets_;
};

struct ReadyModel {
  CompiledModel compiled;
  std::vector<hal::Tensor> inputs;
  hal::Executor executor;
};

/// Takes every step before the first run.
hal::Result<ReadyModel> prepareToRun(const RunOptions &options);

/// The name of the target that the device was compiled for.
std::string targetName(const hal::Program::Device &device);

} // namespace tenon::cli
