// The steps from a model's file to something that runs, which the subcommands share.
#pragma once

#include "hal/Compiler.h"
#include "hal/Executor.h"
#include "hal/Registry.h"
#include "hal/Runner.h"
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
  std::vector<hal::StageTime> stages;
};

/// The plugins, and the user's choices of how to compile with them.
class Session {
public:
  static hal::Result<Session> create(const CompileOptions &options);

  hal::Result<Model> open(const std::filesystem::path &file) const;

  /// Asks for the shapes of `inputs`, which match the model's signature, or without them for the
  /// signature's own. Its ranges stay, unless there are inputs and a target needs fixed sizes.
  hal::Result<hal::CompileRequest> makeRequest(const Model &model,
                                               std::span<const hal::Tensor> inputs) const;
  hal::Result<CompiledModel> compile(const Model &model,
                                     std::span<const hal::Tensor> inputs = {}) const;

  hal::Result<hal::Executor> load(const hal::Program &program,
                                  const sdk::DeviceOptions &options) const;
  /// Whether any of the program's devices has one of the TENON_OPEN flags.
  bool honors(const hal::Program &program, uint32_t openFlag) const;

  /// For a model that is run on several sets of inputs.
  hal::Result<hal::Runner> makeRunner(const Model &model, uint32_t threads) const;

private:
  Session(CompileOptions options, hal::Registry registry);

  hal::Result<> checkOptionsFit(const hal::Program &artifact) const;
  hal::Result<hal::CompileRequest> makeRequest(const Model &model) const;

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

/// Takes every step before the first run. `recordFlags` say what the devices should record.
hal::Result<ReadyModel> prepareToRun(const RunOptions &options, uint32_t recordFlags = 0);

/// The name of the target that the device was compiled for.
std::string targetName(const hal::Program::Device &device);

} // namespace tenon::cli
