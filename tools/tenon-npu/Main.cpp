// tenon-npu: assembles, disassembles and runs single kernels of the simulated NPU.

#include "hal/Artifact.h"
#include "hal/Files.h"
#include "plugins/npu/Description.h"

#include <tenon/sim/Assembly.h>
#include <tenon/sim/Error.h>
#include <tenon/sim/Simulator.h>

#include <CLI/CLI.hpp>

#include <csignal>

namespace tenon::npu {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

struct Arguments {
  std::filesystem::path file;
  std::string chip{sim::presets().front().name};
  std::filesystem::path binary;
  std::optional<uint32_t> variant;
  std::optional<uint32_t> kernel;
  std::vector<std::filesystem::path> inputs;
  std::vector<std::pair<std::filesystem::path, uint32_t>> outputs;
};

template <typename T>
T orThrow(hal::Result<T> result) {
  if (!result)
    throw sim::Error(result.error().message);
  if constexpr (!std::is_void_v<T>)
    return *std::move(result);
}

void writeFile(const std::filesystem::path &file, std::span<const std::byte> bytes) {
  orThrow(hal::writeFileAtomically(file, std::span(&bytes, 1)));
}

sim::Program readProgram(const Arguments &arguments, bool isText) {
  sim::Chip chip = sim::parseChip(sim::readDescription(arguments.chip), arguments.chip);
  hal::MappedFile file = orThrow(hal::mapFile(arguments.file));
  if (isText)
    return sim::assemble(file.text(), arguments.file.string(), chip);
  return {sim::decode(file.bytes), chip};
}

std::string listSizes(const std::vector<hal::Program::Range> &ranges) {
  std::vector<uint64_t> sizes;
  for (const hal::Program::Range &range : ranges)
    sizes.push_back(range.size);
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

/// A comment for each launch of a kernel: its nodes, and the bytes of its bindings.
void printLaunches(const hal::Program &model, uint32_t kernel) {
  for (const hal::Program::Step &step : model.steps) {
    const auto *launch = std::get_if<hal::Program::Launch>(&step);
    if (!launch || launch->executable != kernel)
      continue;
    std::vector<std::string_view> names;
    for (const hal::Program::Node &node : launch->nodes)
      names.push_back(node.name);
    fmt::print("# kernel {} for {:?}: inputs {}, outputs {}\n", kernel, fmt::join(names, ", "),
               listSizes(launch->inputs), listSizes(launch->outputs));
  }
}

/// The one that is asked for, or else the first that uses the NPU.
const hal::Program &findVariant(const hal::Artifact &artifact, const Arguments &arguments) {
  const std::vector<hal::Program> &variants = artifact.variants();
  if (arguments.variant && *arguments.variant >= variants.size())
    throw sim::Error(fmt::format("there is no variant {}: '{}' has {}", *arguments.variant,
                                 arguments.file.string(), variants.size()));
  if (arguments.variant)
    return variants[*arguments.variant];
  const auto found = std::ranges::find_if(variants, [](const hal::Program &variant) {
    return std::ranges::count(variant.devices, "npu", &hal::Program::Device::plugin) != 0;
  });
  return found != variants.end() ? *found : variants.front();
}

void disassembleModel(const Arguments &arguments) {
  const hal::Artifact artifact = orThrow(hal::Artifact::open(arguments.file));
  orThrow(artifact.checkAllData());
  const hal::Program &model = findVariant(artifact, arguments);
  std::vector<uint32_t> kernels;
  for (uint32_t kernel = 0; kernel < model.executables.size(); ++kernel)
    if (model.devices[model.executables[kernel].device].plugin == "npu")
      kernels.push_back(kernel);
  if (kernels.empty())
    throw sim::Error(fmt::format("'{}' has no kernel for the NPU", arguments.file.string()));
  if (arguments.kernel) {
    if (std::ranges::count(kernels, *arguments.kernel) == 0)
      throw sim::Error(fmt::format("the NPU has no kernel {}; its kernels are {}",
                                   *arguments.kernel, fmt::join(kernels, ", ")));
    kernels = {*arguments.kernel};
  }
  for (uint32_t kernel : kernels) {
    const auto &[device, binary] = model.executables[kernel];
    sim::Program program(sim::decode(binary), chipOf(model.devices[device].machine));
    printLaunches(model, kernel);
    fmt::print("{}\n", sim::disassemble(program));
  }
}

void assemble(const Arguments &arguments) {
  writeFile(arguments.binary, sim::encode(readProgram(arguments, /*isText=*/true).code()));
}

void disassemble(const Arguments &arguments) {
  if (arguments.file.extension() == ".tnn")
    return disassembleModel(arguments);
  fmt::print("{}", sim::disassemble(readProgram(arguments, /*isText=*/false)));
}

void run(const Arguments &arguments) {
  sim::Program program = readProgram(arguments, arguments.file.extension() == ".s");
  std::vector<std::vector<std::byte>> buffers;
  for (const std::filesystem::path &input : arguments.inputs) {
    hal::MappedFile file = orThrow(hal::mapFile(input));
    buffers.emplace_back(file.bytes.begin(), file.bytes.end());
  }
  for (const auto &[path, bytes] : arguments.outputs)
    buffers.emplace_back(bytes);
  std::vector<sim::Binding> bindings;
  for (std::vector<std::byte> &buffer : buffers)
    bindings.push_back({buffer, bindings.size() >= arguments.inputs.size()});

  sim::Report report = sim::simulate(program, bindings);
  for (size_t index = 0; index < arguments.outputs.size(); ++index)
    writeFile(arguments.outputs[index].first, buffers[arguments.inputs.size() + index]);
  fmt::print("cycles      {}\nmacs        {}\ndram_bytes  {}\nlimit       {}\n", report.cycles,
             report.macs, report.dramBytes, report.limit);
}

int parseAndExecute(int argc, char **argv) {
  CLI::App app("Assembles, disassembles and runs single kernels of the simulated NPU.",
               "tenon-npu");
  app.require_subcommand(1);
  Arguments arguments;
  auto addCommand = [&](const char *name, const char *summary, const char *file, auto action) {
    CLI::App *command = app.add_subcommand(name, summary);
    command->add_option("FILE", arguments.file, file)->required();
    command->add_option("--chip", arguments.chip, "A preset or a .toml file")
        ->capture_default_str();
    return command->callback([&arguments, action] { action(arguments); });
  };
  addCommand("assemble", "Turn assembly into a binary", "Assembly", assemble)
      ->add_option("-o", arguments.binary, "The binary to write")
      ->required();
  CLI::App *lister =
      addCommand("disassemble", "Print kernels as assembly",
                 "A binary, or a compiled model (.tnn), which holds its own chip", disassemble);
  lister->add_option("--variant", arguments.variant,
                     "Of a model; by default, the first for the NPU");
  lister->add_option("--kernel", arguments.kernel, "Only this kernel of a model");
  CLI::App *runner =
      addCommand("run", "Simulate one launch, with the checker", "Assembly (.s), or a binary", run);
  runner->add_option("--input", arguments.inputs, "The raw bytes of each of the first bindings");
  runner->add_option("--output", arguments.outputs, "Each further binding")
      ->type_name("FILE BYTES");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    fmt::print(stderr, "tenon-npu: error: {} (see --help)\n", error.what());
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0)
    throw sim::Error("cannot write to standard output");
  return 0;
}

} // namespace
} // namespace tenon::npu

int main(int argc, char **argv) {
  // A closed pipe or a limit on file sizes then fails a write, which is reported like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return tenon::npu::parseAndExecute(argc, argv);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "tenon-npu: error: %s\n", error.what());
    return tenon::npu::kFailure;
  }
}
