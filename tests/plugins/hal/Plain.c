/* The least that a plugin can be: C99, no SDK, and tables that end at their last required entry. */
#include <tenon/abi/plugin.h>

static TenonStatus enumerate(const TenonMachineVisitor *visitor, const TenonSink *error) {
  const TenonMemory memory = {.struct_size = sizeof(memory),
                              .name = "ram",
                              .size = 4096,
                              .alignment = 8,
                              .bytes_per_ns = 2};
  const TenonMachine machine = {.struct_size = sizeof(machine),
                                .summary = "written in C",
                                .kind = TENON_DEVICE_ACCELERATOR,
                                .cores = 3,
                                .memories = &memory,
                                .memory_count = 1};
  (void)error;
  visitor->visit(visitor->context, &machine);
  return TENON_OK;
}

__attribute__((visibility("default"))) const TenonPlugin *
tenon_plugin_entry(const TenonSink *error) {
  static const TenonDescriptionTable description = {
      .struct_size = offsetof(TenonDescriptionTable, describe), .enumerate = enumerate};
  static const TenonPlugin plugin = {.struct_size = offsetof(TenonPlugin, compiler),
                                     .abi_major = TENON_ABI_MAJOR,
                                     .name = "plain",
                                     .version = "0.1",
                                     .description = &description};
  (void)error;
  return &plugin;
}
