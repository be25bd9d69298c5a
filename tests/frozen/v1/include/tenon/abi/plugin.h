/* The one symbol that a plugin exports, and the tables that it leads to. */
#ifndef TENON_ABI_PLUGIN_H
#define TENON_ABI_PLUGIN_H

#include <tenon/abi/driver.h>
#include <tenon/abi/machine.h>
#include <tenon/abi/option.h>

/* Defined in <tenon/abi/compiler.h>, which the runtime has no need of. */
struct TenonCompilerTable;

typedef struct TenonPlugin {
  size_t struct_size;
  uint32_t abi_major;
  uint32_t abi_minor;
  const TenonExtension *extensions;
  /* The target's name: lower-case letters, digits and underscores. */
  const char *name;
  const char *version;
  const TenonDescriptionTable *description;
  /* Each is optional: compiling needs no device, and running needs no compiler. */
  const struct TenonCompilerTable *compiler;
  const TenonDriverTable *driver;
  /* Optional. */
  const TenonOptionTable *options;
} TenonPlugin;

#define TENON_PLUGIN_ENTRY_NAME "tenon_plugin_entry"

/* Returns the plugin's tables, or null after writing why it cannot start. */
typedef const TenonPlugin *(*TenonPluginEntry)(const TenonSink *error);

#endif
