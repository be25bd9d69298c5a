// The steps from a model's file to something that runs, which the subcommands share.
#pragma once

#include "hal/Selector.h"
#include "tools/tenon/Commands.h"

namespace tenon::cli {

/// Loads the installed plugins and `libraries`, and warns of those that had to be passed over.
hal::Result<hal::Registry> loadPlugins(const hal::Registry::Paths &libraries,
                                       std::vector<std::string> shunned = {});

/// For an error after which the command should not start over with other plugins.
hal::Error withoutCulprit(hal::Error error);

struct Model {
  std::filesystem::path file;
  /// With --shape applied. An artifact has a set for each of its shapes, and so has a model if
  /// --shape is repeated for an input.
  std::vector<hal::DeclaredTensors> inputSets;
  std::vector<hal::DeclaredTensor> outputs;
  /// Set if the file is compiled already.
  std::optional<hal::Artifact> artifact;
};

/// One variant.
struct CompiledModel {
  hal::Program program;
  size_t cachedKernels = 0;
  /// Unset for an artifact.
  std::optional<double> compileSeconds;
  std::vector<hal::StageTime> stages;
};

struct Variants {
  std::vector<CompiledModel> compiled;
  std::unique_ptr<hal::Selector> selector;
};

/// The plugins, and the user's choices of how to compile with them.
class Session {
public:
  static hal::Result<Session> create(const CompileOptions &options);

  const hal::Registry &registry() const { return registry_; }

  hal::Result<Model> open(const std::filesystem::path &file) const;

  /// For a subcommand that has no use for variants. It lacks a model and its inputs.
  hal::Result<hal::CompileRequest> makeOnlyRequest() const;

  /// Those of an artifact, or else those compiled for the shapes of `inputs`, which fit the model,
  /// or without them for the model's own.
  hal::Result<Variants> makeVariants(const Model &model, std::span<const hal::Tensor> inputs = {},
                                     const sdk::DeviceOptions &options = {}) const;

private:
  Session(CompileOptions options, hal::Registry registry);

  hal::Result<Model> openArtifact(const std::filesystem::path &file) const;
  hal::Result<std::vector<CompiledModel>> compile(const Model &model,
                                                  std::span<const hal::Tensor> inputs) const;

  CompileOptions options_;
  hal::Registry registry_;
};

/// Fails if the model is yet to be compiled, and for several sets of shapes.
hal::Result<> checkHasOneShape(const Model &model);

struct ReadyModel {
  Variants variants;
  std::vector<hal::Tensor> inputs;
  /// The variant that is loaded, or that served last.
  size_t serving = 0;

  const CompiledModel &compiled() const { return variants.compiled[serving]; }
  hal::Result<> run(std::vector<hal::Tensor> &outputs, hal::RunProfile *profile = nullptr);
  /// An error keeps its culprit only if compiling again without that plugin could help.
  hal::Result<> serve(hal::Result<size_t> variant);
};

/// Takes every step before the first run. `recordFlags` say what the devices should record.
hal::Result<ReadyModel> prepareToRun(const RunOptions &options, uint32_t recordFlags = 0);

} // namespace tenon::cli
