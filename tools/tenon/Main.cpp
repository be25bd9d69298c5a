// The tenon executable: parses the command line, and turns the outcome into an exit status.

#include "hal/Artifact.h"
#include "hal/Device.h"
#include "tools/tenon/Commands.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Supervise.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <unistd.h>

namespace tenon::cli {
namespace {

constexpr int kMostRuns = 100'000'000;

/// An option that takes one value each time, so that it never swallows MODEL.
template <typename Value>
CLI::Option *addRepeatable(CLI::App &app, const std::string &name, const std::string &valueName,
                           std::vector<Value> &values, const std::string &help) {
  return app.add_option(name, values, help)->option_text(valueName)->allow_extra_args(false);
}

/// An empty path, as an unset shell variable gives, would otherwise pass for an absent option.
CLI::Option *addPath(CLI::App &app, const std::string &name, const std::string &valueName,
                     std::filesystem::path &path, const std::string &help) {
  auto assign = [&path](const std::string &value) { path = value; };
  auto checkNotEmpty = [](const std::string &value) { return value.empty() ? "it is empty" : ""; };
  return app.add_option_function<std::string>(name, assign, help)
      ->option_text(valueName)
      ->check(checkNotEmpty);
}

/// `names` are those of the enumerators, in order.
template <typename Enum>
void addChoice(CLI::App &app, const std::string &name, const std::string &valueName,
               std::optional<Enum> &choice, std::span<const char *const> choices,
               const std::string &help) {
  const std::vector<std::string> names(choices.begin(), choices.end());
  auto assign = [&choice, names](const std::string &value) {
    choice = static_cast<Enum>(std::ranges::find(names, value) - names.begin());
  };
  app.add_option_function<std::string>(name, assign, help)
      ->option_text(valueName)
      ->check(CLI::IsMember(names));
}

std::string checkAssignment(const std::string &text) {
  return text.find('=') == std::string::npos ? "'" + text + "' has no '=' before a value" : "";
}

void addModel(CLI::App &app, std::filesystem::path &model) {
  addPath(app, "MODEL", " ", model, "An .onnx file, .mlir text, or a compiled .tnn")->required();
}

void addPlugins(CLI::App &app, std::vector<std::filesystem::path> &plugins) {
  addRepeatable(app, "--plugin", "LIB", plugins, "Load this plugin too");
}

void addThreads(CLI::App &app, uint32_t &threads) {
  app.add_option("--threads", threads, "Host threads to run on; by default, one for each core")
      ->option_text("N")
      ->check(CLI::Range(1U, hal::kMostThreads));
}

void addPatience(CLI::App &app, uint32_t &seconds) {
  app.add_option("--patience", seconds,
                 fmt::format("After how long one call to an isolated plugin has hung (default {})",
                             seconds))
      ->option_text("SECONDS")
      ->check(CLI::PositiveNumber);
}

void addCompileOptions(CLI::App &app, CompileOptions &options) {
  addRepeatable(app, "--target", "T", options.targets,
                "A name from `tenon targets`, NAME:FILE, a list with commas, or auto (default); "
                "each one more adds variants");
  app.add_flag("--no-fallback", options.noFallback, "Fail rather than leave an op to the host");
  app.add_option("--fallback", options.fallback, "The host to leave ops to, if not this one")
      ->option_text("T")
      ->excludes("--no-fallback");
  addChoice(app, "--prefer", "GOAL", options.objective, hal::kObjectiveNames,
            "latency (default) or energy, in placing nodes and in choosing a variant");
  addRepeatable(app, "--pin", "PATTERN=TARGET", options.pins,
                "Put the nodes whose name or op type matches a glob on a target")
      ->check(checkAssignment);
  addRepeatable(app, "--shape", "NAME=1x3x224x224", options.shapes,
                "The sizes of an input; a range, as in 1x1..512, compiles once for all of it")
      ->check([](const std::string &text) {
        hal::Result<hal::ShapeOption> parsed = hal::parseShapeOption(text);
        return parsed ? std::string() : parsed.error().message;
      });
  addRepeatable(app, "--option", "TARGET.KEY=VALUE", options.targetOptions,
                "Set one of a target's options; `tenon targets --json` lists them")
      ->check(checkAssignment);
  addChoice(app, "--fusion", "LEVEL", options.fusion, hal::kFusionNames,
            "none, loop, stitch or all (default)");
  app.add_flag("--no-influence", options.noInfluence, "Ignore the plugins' constraint trees");
  addChoice(app, "--search", "KIND", options.search, hal::kSearchNames,
            "quick (default), or slowly try all loop orders or all tiles");
  addChoice(app, "--precision", "TYPE", options.precision, hal::kPrecisionNames,
            "fp32 (default), fp16 or bf16, for fp32 models");
  addRepeatable(app, "--operators", "FILE", options.operators,
                "Functions, in .onnx or .mlir, that define custom ops");
  addPath(app, "--dump-ir", "DIR", options.dumpDirectory, "Write the IR after each stage");
  addPlugins(app, options.plugins);
  app.add_flag("--isolate", options.isolate,
               "Run the plugins in a child process, and survive them");
  addPatience(app, options.patienceSeconds);
}

void addInputs(CLI::App &app, std::vector<std::string> &inputs) {
  addRepeatable(app, "--input", "[NAME=]FILE", inputs,
                "An .npy, .npz or .pb file; without names, they bind in the model's order");
}

void addRunOptions(CLI::App &app, RunOptions &options) {
  addModel(app, options.model);
  addInputs(app, options.inputs);
  app.add_flag("--random-inputs", options.randomInputs, "Make up the inputs that are not given");
  addThreads(app, options.threads);
  app.add_flag("--timing-only", options.timingOnly, "Simulate the same cycles, but no values");
  app.add_flag("--no-checker", options.noChecker, "Simulate without looking for faults in kernels");
  addCompileOptions(app, options.compile);
}

void addOptions(CLI::App &app, TargetsCommand &command) {
  CLI::Option *json = app.add_flag("--json", command.json, "Print full descriptions as JSON");
  app.add_option("--save", command.save, "Save a description, for --target NAME:FILE")
      ->option_text("NAME FILE")
      ->expected(2)
      ->excludes(json);
  addPlugins(app, command.plugins);
}

void addOptions(CLI::App &app, RunCommand &command) {
  addRunOptions(app, command.run);
  addPath(app, "--output-dir", "DIR", command.outputDirectory, "Write output_0.npy and so on")
      ->excludes("--timing-only");
  app.add_option("--output-format", command.outputFormat, "npy (default) or pb")
      ->option_text("FORMAT")
      ->check(CLI::IsMember({"npy", "pb"}));
  addPath(app, "--stats", "FILE.json", command.statsFile,
          "Write times and counters, in total and for each layer");
  addPath(app, "--trace", "FILE.json", command.traceFile, "Write a timeline that Perfetto opens");
  addPath(app, "--report", "FILE.html", command.reportFile,
          "Write a page with the graph, the layers and a timeline");
}

void addOptions(CLI::App &app, CompileCommand &command) {
  addModel(app, command.model);
  auto checkExtension = [](const std::string &file) {
    return hal::isArtifactName(file) ? "" : "its name must end in .tnn";
  };
  addPath(app, "-o,--output", "FILE.tnn", command.artifact, "The artifact to write")
      ->required()
      ->check(checkExtension);
  addCompileOptions(app, command.compile);
}

void addOptions(CLI::App &app, BenchCommand &command) {
  addRunOptions(app, command.run);
  app.add_option("--runs", command.runs, fmt::format("Runs to time (default {})", command.runs))
      ->option_text("N")
      ->check(CLI::Range(1, kMostRuns));
  app.add_flag("--profile", command.profile, "Also time each kernel");
  app.add_flag("--json", command.json, "Print the results as JSON");
}

void addOptions(CLI::App &app, CheckCommand &command) {
  app.add_option("CASE_DIR", command.cases, "Folders with model.onnx and test_data_set_N")
      ->option_text("...")
      ->required();
  addThreads(app, command.threads);
  addCompileOptions(app, command.compile);
}

void addOptions(CLI::App &app, ExplainCommand &command) {
  addModel(app, command.model);
  app.add_flag("--json", command.json, "Print it as JSON");
  addInputs(app, command.inputs);
  app.add_flag("--random-inputs", command.randomInputs, "Make up the inputs that are not given");
  addCompileOptions(app, command.compile);
}

void addOptions(CLI::App &app, DiffCommand &command) {
  addRunOptions(app, command.run);
  app.remove_option(app.get_option("--timing-only"));
  app.add_option("--tolerance", command.tolerance,
                 "The error allowed, as a share of a result's largest magnitude")
      ->option_text("SHARE")
      ->check(CLI::NonNegativeNumber);
}

void addOptions(CLI::App &app, NewPluginCommand &command) {
  app.add_option("NAME", command.name, "The target's name")->option_text(" ")->required();
  addPath(app, "--dir", "DIR", command.directory, "The project's folder; by default, NAME");
}

void addLibrary(CLI::App &app, std::filesystem::path &library) {
  addPath(app, "LIB", " ", library, "The plugin's library")->required();
}

void addOptions(CLI::App &app, PluginInfoCommand &command) {
  addLibrary(app, command.library);
}

void addOptions(CLI::App &app, TestPluginCommand &command) {
  addLibrary(app, command.library);
  addRepeatable(app, "--target", "T", command.targets, "One of its targets; by default, all");
  addRepeatable(app, "--filter", "GLOB", command.filters,
                "Only these checks, as in 'driver/*' or 'ops/Add/*'");
  addPath(app, "--junit", "FILE.xml", command.junitFile, "Write the results as JUnit XML");
  addPath(app, "--output-dir", "DIR", command.failureDirectory,
          "Where reproducers go (default tenon-failures)");
  addPatience(app, command.patienceSeconds);
}

void addOptions(CLI::App &app, SweepCommand &command) {
  app.add_option("MODEL", command.models, ".onnx files, or .mlir text")
      ->option_text("...")
      ->required();
  addRepeatable(app, "--vary", "KEY=A,B,C", command.variations,
                "Values of a target's option, or ranges such as 1..4, 8..32:8 and 64KiB..1MiB:x2")
      ->required()
      ->check(checkAssignment);
  addPath(app, "--csv", "FILE.csv", command.csvFile, "Write the rows here, not to standard output");
  addPath(app, "--plot", "FILE.svg", command.plotFile, "Draw the Pareto front");
  addInputs(app, command.inputs);
  app.add_flag("--random-inputs")->description("Make up the inputs that are not given (always on)");
  addThreads(app, command.threads);
  addCompileOptions(app, command.compile);
}

template <typename Command>
int carryOut(Command &command) {
  const Action action = [&] { return execute(command); };
  if constexpr (requires { command.compile; })
    return supervise(command.compile, action);
  else if constexpr (requires { command.run; })
    return supervise(command.run.compile, action);
  else
    return conclude(action);
}

/// If the command line names this subcommand, parsing carries it out and sets `status`.
template <typename Command>
void addCommand(CLI::App &app, const std::string &name, const std::string &help,
                std::optional<int> &status) {
  auto command = std::make_shared<Command>();
  CLI::App *subcommand = app.add_subcommand(name, help);
  addOptions(*subcommand, *command);
  subcommand->callback([command, &status] { status = carryOut(*command); });
}

int parseAndExecute(int argc, char **argv) {
  CLI::App app("Compiles and runs models on any mix of accelerators.", "tenon");
  app.set_version_flag("--version", "tenon " TENON_VERSION);
  app.require_subcommand(0, 1);
  std::optional<int> status;
  addCommand<TargetsCommand>(app, "targets", "List the targets", status);
  addCommand<RunCommand>(app, "run", "Run a model once", status);
  addCommand<CompileCommand>(app, "compile", "Compile a model to a .tnn artifact", status);
  addCommand<BenchCommand>(app, "bench", "Time repeated runs of a model", status);
  addCommand<CheckCommand>(app, "check", "Run ONNX test-case folders", status);
  addCommand<ExplainCommand>(app, "explain", "Say what went where, and why", status);
  addCommand<DiffCommand>(app, "diff", "Find the first node whose result departs from the host's",
                          status);
  addCommand<SweepCommand>(app, "sweep", "Simulate models over a target's options", status);
  CLI::App &plugin = *app.add_subcommand("plugin", "Make, test or describe a plugin");
  plugin.require_subcommand(0, 1);
  addCommand<NewPluginCommand>(plugin, "new", "Write a project that builds a working plugin",
                               status);
  addCommand<TestPluginCommand>(plugin, "test", "Run the conformance suite", status);
  addCommand<PluginInfoCommand>(plugin, "info", "Say what a library offers", status);

  try {
    app.parse(argc, argv);
    // CLI11's own check for this would hide the name of a misspelled subcommand.
    if (!status)
      throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    printError(fmt::format("{} (see --help)", error.what()));
    return kWrongUsage;
  }
  return *status;
}

/// Only what is safe in a signal handler may happen here.
void exitOnFault(int signal) {
  std::string_view message = signal == SIGBUS
                                 ? "tenon: error: a file was cut short while it was in use\n"
                                 : "tenon: error: crashed, which is a fault of Tenon or of a "
                                   "plugin; a run with --isolate tells which\n";
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(kFailure);
}

void handleSignals() {
  // A closed pipe or a limit on file sizes then fails a write, which is reported like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    std::signal(fault, exitOnFault);
}

} // namespace
} // namespace tenon::cli

int main(int argc, char **argv) {
  tenon::cli::handleSignals();
  try {
    return tenon::cli::parseAndExecute(argc, argv);
  } catch (const std::exception &error) {
    tenon::cli::printError(error.what());
  }
  return tenon::cli::kFailure;
}
