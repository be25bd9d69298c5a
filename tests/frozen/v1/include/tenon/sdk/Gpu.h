// For a plugin whose devices run workgroups: a description to start from, and the choice of a
// device.
#pragma once

#include <tenon/sdk/Error.h>
#include <tenon/sdk/Machine.h>

#include <algorithm>
#include <string>
#include <vector>

namespace tenon::sdk {

/// What a GPU's API reports of it. The defaults are for what none reports, and suit recent GPUs.
struct GpuFacts {
  std::string name;
  /// Stable between processes.
  std::string id;
  bool isSoftware = false;
  uint32_t cores = 1;
  double clockGhz = 1.5;
  uint64_t memoryBytes = 0;
  uint64_t bufferAlignment = 64;
  uint64_t sharedBytes = 0;
  std::vector<TenonElementType> types = {};
  Workgroups workgroups = {128, 32, 8};

  /// For one thread.
  uint64_t vectorBytes = 16;
  uint64_t registerBytes = 384;
  /// How many lanes of a thread's vector one instruction computes.
  uint32_t lanesAtOnce = 1;

  /// For one core, in one cycle: 32-bit operations, bytes that its threads load from the nearest
  /// memory, and its share of the bytes from main memory.
  double operationsPerCycle = 128;
  double loadedPerCycle = 128;
  double streamedPerCycle = 8;
  /// Main memory is read in pieces of this size.
  uint64_t transactionBytes = 32;
  double mainLatencyCycles = 400;
  double sharedLatencyCycles = 30;
};

/// The properties that `describeGpu` sets.
inline constexpr const char *kDeviceNameKey = "device";
inline constexpr const char *kDeviceIdKey = "id";

inline Machine describeGpu(const GpuFacts &gpu) {
  const double loaded = gpu.loadedPerCycle * gpu.clockGhz;
  Machine machine;
  machine.summary = gpu.name;
  machine.kind = gpu.isSoftware ? TENON_DEVICE_SOFTWARE_GPU : TENON_DEVICE_GPU;
  machine.level = TENON_LEVEL_LOOP;
  machine.cores = gpu.cores;
  machine.clockGhz = gpu.clockGhz;
  machine.memories = {
      {"global", TENON_MEMORY_MAIN, 0, gpu.memoryBytes, gpu.bufferAlignment,
       gpu.streamedPerCycle * gpu.clockGhz * gpu.cores, gpu.mainLatencyCycles / gpu.clockGhz},
      {"shared", TENON_MEMORY_SCRATCHPAD, 0, gpu.sharedBytes, gpu.transactionBytes, loaded,
       gpu.sharedLatencyCycles / gpu.clockGhz},
      {"registers", TENON_MEMORY_REGISTERS, 0, gpu.registerBytes, gpu.vectorBytes, loaded, 0}};
  Engine threads{"threads", TENON_ENGINE_VECTOR};
  threads.intrinsics = {{TENON_TYPE_F32, TENON_TYPE_F32, 1, gpu.lanesAtOnce, 1,
                         TENON_ROUND_NEAREST_EVEN, gpu.operationsPerCycle * gpu.clockGhz}};
  machine.engines = {threads};
  machine.types = gpu.types;
  machine.properties = {{kDeviceNameKey, gpu.name}, {kDeviceIdKey, gpu.id}};
  machine.flags = machine.hasType(TENON_TYPE_I64) ? TENON_MACHINE_BOUNDED_SHAPES : 0;
  machine.workgroups = gpu.workgroups;
  return machine;
}

/// Puts the real devices before those in software, and numbers their variants. A `Described` has a
/// member `machine`.
template <typename Described>
void numberGpus(std::vector<Described> &devices) {
  std::vector<Described> ordered;
  for (const TenonDeviceKind kind : {TENON_DEVICE_GPU, TENON_DEVICE_SOFTWARE_GPU})
    std::copy_if(devices.begin(), devices.end(), std::back_inserter(ordered),
                 [&](const Described &device) { return device.machine.kind == kind; });
  for (size_t index = 0; index < ordered.size(); ++index)
    ordered[index].machine.variant = std::to_string(index);
  devices = std::move(ordered);
}

/// The machines of the devices that `Find` returns.
template <auto Find>
std::vector<Machine> listGpus() {
  std::vector<Machine> machines;
  for (const auto &device : Find())
    machines.push_back(device.machine);
  return machines;
}

/// What code for `wanted` may need and `offered` lacks; empty if nothing. The device `has` these
/// limits, of which its description may use less.
inline std::string whatGpuLacks(const Machine &offered, const Workgroups &has,
                                const Machine &wanted) {
  if (!wanted.workgroups)
    return "a way to run without workgroups";
  const auto sharedBytes = [](const Machine &machine) {
    return machine.memories[*machine.findMemory(TENON_MEMORY_SCRATCHPAD)].size;
  };
  const Workgroups &needs = *wanted.workgroups;
  const std::tuple<const char *, uint64_t, uint64_t> limits[] = {
      {"threads in a workgroup", has.threads, needs.threads},
      {"workgroups in a launch", has.maxWorkgroups, needs.maxWorkgroups},
      {"bytes of shared memory", sharedBytes(offered), sharedBytes(wanted)},
      {"buffers in a launch", has.maxBuffers, needs.maxBuffers},
      {"bytes in a buffer", has.maxBufferBytes, needs.maxBufferBytes},
      {"iterations in a thread", has.maxIterations, needs.maxIterations}};
  for (const auto &[what, most, needed] : limits)
    if (needed > most)
      return "room for " + std::to_string(needed) + " " + what;
  if (wanted.memories[0].alignment < offered.memories[0].alignment)
    return "buffers aligned to only " + std::to_string(wanted.memories[0].alignment) + " bytes";
  const auto isOffered = [&](TenonElementType type) { return offered.hasType(type); };
  return std::all_of(wanted.types.begin(), wanted.types.end(), isOffered)
             ? ""
             : "one of the description's types";
}

/// The device that `wanted` describes or, if that is not here, the first that can run its code. A
/// `Described` has the members `machine` and `limits`, and there is at least one.
template <typename Described>
const Described &chooseGpu(const std::vector<Described> &devices, const Machine &wanted) {
  const auto lack = [&](const Described &device) {
    return whatGpuLacks(device.machine, device.limits, wanted);
  };
  auto chosen = std::find_if(devices.begin(), devices.end(), [&](const Described &device) {
    return device.machine.property(kDeviceIdKey) == wanted.property(kDeviceIdKey);
  });
  if (chosen == devices.end())
    chosen = std::find_if(devices.begin(), devices.end(),
                          [&](const Described &device) { return lack(device).empty(); });
  const Described &device = chosen == devices.end() ? devices.front() : *chosen;
  if (const std::string missing = lack(device); !missing.empty())
    throw Error(TENON_ERROR_UNAVAILABLE,
                "the description is of '" + wanted.property(kDeviceNameKey).value_or("") +
                    "', and '" + device.machine.summary + "' does not have " + missing);
  return device;
}

} // namespace tenon::sdk
