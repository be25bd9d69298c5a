// Puts a plugin's tables together and exports them:
//
//   TENON_PLUGIN("acme", "1.0", tenon::sdk::descriptionTable<listMachines>(),
//                tenon::sdk::compilerTable<AcmeCompiler>(), tenon::sdk::driverTable<AcmeDevice>())
//
// The compiler table or the driver table may be nullptr. An `optionTable` may follow them.
#pragma once

#include <tenon/abi/plugin.h>
#include <tenon/sdk/Error.h>
#include <tenon/sdk/Machine.h>
#include <tenon/sdk/Option.h>

#include <string>
#include <utility>
#include <vector>

namespace tenon::sdk {

/// Returns the targets that the plugin offers here, its default first. Thread-safe.
using EnumerateFunction = std::vector<Machine> (*)();
/// Returns the target for a variant that is not enumerated, or throws. Thread-safe.
using DescribeFunction = Machine (*)(const std::string &variant);
/// Returns the machine's options with their present values. Thread-safe.
using ListOptionsFunction = std::vector<Option> (*)(const Machine &machine);
/// Returns the machine that has these values for some of its options, or throws. Thread-safe.
using ApplyOptionsFunction = Machine (*)(const Machine &machine,
                                         const std::vector<Option> &options);

namespace detail {

inline void visit(const TenonMachineVisitor *visitor, Machine machine) {
  visitor->visit(visitor->context, MachineView(std::move(machine)).get());
}

template <EnumerateFunction Enumerate>
TenonStatus enumerate(const TenonMachineVisitor *visitor, const TenonSink *error) {
  return guard(error, [&] {
    for (Machine &machine : Enumerate())
      visit(visitor, std::move(machine));
  });
}

template <DescribeFunction Describe>
TenonStatus describe(const char *variant, const TenonMachineVisitor *visitor,
                     const TenonSink *error) {
  return guard(error, [&] { visit(visitor, Describe(variant)); });
}

template <ListOptionsFunction List>
TenonStatus listOptions(const TenonMachine *machine, const TenonOptionVisitor *visitor,
                        const TenonSink *error) {
  return guard(error, [&] {
    for (const Option &option : List(readMachine(machine))) {
      std::vector<const char *> choices;
      choices.reserve(option.choices.size());
      for (const std::string &choice : option.choices)
        choices.push_back(choice.c_str());
      TenonOption raw = viewOption(option);
      raw.choices = choices.data();
      raw.choice_count = choices.size();
      visitor->visit(visitor->context, &raw);
    }
  });
}

template <ApplyOptionsFunction Apply>
TenonStatus applyOptions(const TenonMachine *machine, const TenonOption *first, size_t count,
                         const TenonMachineVisitor *visitor, const TenonSink *error) {
  return guard(error, [&] {
    std::vector<Option> options;
    for (const TenonOption &raw : readStructs(first, count, "options"))
      options.push_back(readOption(raw));
    visit(visitor, Apply(readMachine(machine), options));
  });
}

inline TenonPlugin makePlugin(const char *name, const char *version,
                              const TenonDescriptionTable *description,
                              const TenonCompilerTable *compiler, const TenonDriverTable *driver,
                              const TenonOptionTable *options = nullptr) {
  auto plugin = makeStruct<TenonPlugin>();
  plugin.abi_major = TENON_ABI_MAJOR;
  plugin.abi_minor = TENON_ABI_MINOR;
  plugin.name = name;
  plugin.version = version;
  plugin.description = description;
  plugin.compiler = compiler;
  plugin.driver = driver;
  plugin.options = options;
  return plugin;
}

} // namespace detail

template <EnumerateFunction Enumerate>
const TenonDescriptionTable *descriptionTable() {
  static const TenonDescriptionTable table{sizeof(table), detail::enumerate<Enumerate>, nullptr, 0};
  return &table;
}

template <EnumerateFunction Enumerate, DescribeFunction Describe>
const TenonDescriptionTable *descriptionTable() {
  static const TenonDescriptionTable table{sizeof(table), detail::enumerate<Enumerate>,
                                           detail::describe<Describe>, 0};
  return &table;
}

/// For a function that asks the system for its devices, and throws the reason if there is none.
template <EnumerateFunction Search>
const TenonDescriptionTable *deviceSearchTable() {
  static const TenonDescriptionTable table{sizeof(table), detail::enumerate<Search>, nullptr,
                                           TENON_DESCRIPTION_SEARCHES};
  return &table;
}

template <ListOptionsFunction List, ApplyOptionsFunction Apply>
const TenonOptionTable *optionTable() {
  static const TenonOptionTable table{sizeof(table), detail::listOptions<List>,
                                      detail::applyOptions<Apply>};
  return &table;
}

} // namespace tenon::sdk

/// TENON_PLUGIN(name, version, description, compiler, driver[, options]), once, at global scope.
#define TENON_PLUGIN(...)                                                                          \
  extern "C" __attribute__((visibility("default"))) const TenonPlugin *tenon_plugin_entry(         \
      const TenonSink *error) {                                                                    \
    const TenonPlugin *result = nullptr;                                                           \
    ::tenon::sdk::guard(error, [&] {                                                               \
      static const TenonPlugin plugin = ::tenon::sdk::detail::makePlugin(__VA_ARGS__);             \
      result = &plugin;                                                                            \
    });                                                                                            \
    return result;                                                                                 \
  }
