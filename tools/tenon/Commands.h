// What the command line can say, and the subcommands that act on it.
#pragma once

#include "hal/CompileOptions.h"
#include "hal/Result.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tenon::cli {

/// How long one call into an isolated plugin may take.
inline constexpr uint32_t kDefaultPatienceSeconds = 30;

/// Taken wherever a model is compiled.
struct CompileOptions : hal::CompileOptions {
  std::vector<std::filesystem::path> plugins;
  bool isolate = false;
  uint32_t patienceSeconds = kDefaultPatienceSeconds;
  /// The names or libraries of the plugins that have failed, and are no longer loaded.
  std::vector<std::string> shunned;
};

/// Taken wherever one model is run.
struct RunOptions {
  std::filesystem::path model;
  CompileOptions compile;
  std::vector<std::string> inputs;
  bool randomInputs = false;
  /// 0 lets each device choose.
  uint32_t threads = 0;
  bool timingOnly = false;
  bool noChecker = false;
};

struct TargetsCommand {
  std::vector<std::filesystem::path> plugins;
  bool json = false;
  /// Empty, or a target's name and a file.
  std::vector<std::string> save;
};

struct RunCommand {
  RunOptions run;
  std::filesystem::path outputDirectory;
  std::string outputFormat = "npy";
  std::filesystem::path statsFile;
  std::filesystem::path traceFile;
  std::filesystem::path reportFile;
};

struct CompileCommand {
  std::filesystem::path model;
  CompileOptions compile;
  std::filesystem::path artifact;
};

struct BenchCommand {
  RunOptions run;
  uint32_t runs = 20;
  bool profile = false;
  bool json = false;
};

struct CheckCommand {
  std::vector<std::filesystem::path> cases;
  CompileOptions compile;
  uint32_t threads = 0;
};

struct ExplainCommand {
  std::filesystem::path model;
  CompileOptions compile;
  std::vector<std::string> inputs;
  bool randomInputs = false;
  bool json = false;
};

struct DiffCommand {
  RunOptions run;
  /// As a share of the largest magnitude in a result. Unset, it follows the model's types.
  std::optional<double> tolerance;
};

struct NewPluginCommand {
  std::string name;
  /// If empty, a folder of that name.
  std::filesystem::path directory;
};

struct PluginInfoCommand {
  std::filesystem::path library;
};

struct TestPluginCommand {
  std::filesystem::path library;
  /// If empty, all that the plugin offers.
  std::vector<std::string> targets;
  /// Globs for the names of checks. If empty, all.
  std::vector<std::string> filters;
  std::filesystem::path junitFile;
  std::filesystem::path failureDirectory = "tenon-failures";
  uint32_t patienceSeconds = kDefaultPatienceSeconds;
};

struct SweepCommand {
  std::vector<std::filesystem::path> models;
  CompileOptions compile;
  /// Each KEY=VALUES.
  std::vector<std::string> variations;
  std::vector<std::string> inputs;
  /// How many configurations are tried at once; 0 for one on each core.
  uint32_t threads = 0;
  std::filesystem::path csvFile;
  std::filesystem::path plotFile;
};

hal::Result<> execute(const TargetsCommand &command);
hal::Result<> execute(const RunCommand &command);
hal::Result<> execute(const CompileCommand &command);
hal::Result<> execute(const BenchCommand &command);
hal::Result<> execute(const CheckCommand &command);
hal::Result<> execute(const ExplainCommand &command);
hal::Result<> execute(const DiffCommand &command);
hal::Result<> execute(const NewPluginCommand &command);
hal::Result<> execute(const PluginInfoCommand &command);
hal::Result<> execute(const TestPluginCommand &command);
hal::Result<> execute(const SweepCommand &command);

} // namespace tenon::cli
