/* Options: typed keys by which users vary a target. Setting them gives another machine
 * description, so whatever is keyed on a description, or stores one, accounts for them. */
#ifndef TENON_ABI_OPTION_H
#define TENON_ABI_OPTION_H

#include <tenon/abi/machine.h>

typedef uint32_t TenonOptionType;
enum {
  TENON_OPTION_BOOL = 0,
  TENON_OPTION_INTEGER = 1,
  TENON_OPTION_FLOAT = 2,
  TENON_OPTION_STRING = 3
};

typedef struct TenonOption {
  size_t struct_size;
  const char *key;
  TenonOptionType type;
  /* The value is in the field that suits the type. A bool is the integer 0 or 1. */
  int64_t integer;
  double real;
  const char *text;
  /* If there are any, the only values that a string may have. */
  const char *const *choices;
  size_t choice_count;
} TenonOption;

typedef struct TenonOptionVisitor {
  void *context;
  void (*visit)(void *context, const TenonOption *option);
} TenonOptionVisitor;

/* Thread-safe. */
typedef struct TenonOptionTable {
  size_t struct_size;
  /* Visits the options of one of the plugin's machines, with their present values. */
  TenonStatus (*list)(const TenonMachine *machine, const TenonOptionVisitor *visitor,
                      const TenonSink *error);
  /* Visits the machine that has the new values, or fails with the key at fault and what would do.
   * The host passes only listed keys, each once, with values of their types. */
  TenonStatus (*apply)(const TenonMachine *machine, const TenonOption *options, size_t count,
                       const TenonMachineVisitor *visitor, const TenonSink *error);
} TenonOptionTable;

#endif
