/* The conventions and small types of Tenon's plugin ABI. Plain C99.
 *
 * - A struct that starts with `struct_size` only ever grows at its end. Its writer sets the field
 *   to the sizeof that it was compiled with; its reader takes missing fields as zero and ignores
 *   unknown ones. In an array of such structs, the first element's `struct_size` is the stride.
 * - Strings are UTF-8 and end with a zero byte.
 * - No ownership crosses. A pointer argument is valid until the call returns, and a plugin's tables
 *   until its library is unloaded. Data of unknown size comes back through a sink or a visitor.
 * - No exception crosses. A function that can fail returns a status and, unless that is TENON_OK,
 *   writes a message to its `error` sink.
 * - Enumerations are stored as uint32_t, and their values are never reused.
 */
#ifndef TENON_ABI_BASE_H
#define TENON_ABI_BASE_H

#include <stddef.h>
#include <stdint.h>

/* A host loads plugins of its own major version, whatever their minor version. */
#define TENON_ABI_MAJOR 1
#define TENON_ABI_MINOR 0

typedef uint32_t TenonStatus;
enum {
  TENON_OK = 0,
  TENON_ERROR_INTERNAL = 1,
  TENON_ERROR_INVALID_ARGUMENT = 2,
  TENON_ERROR_UNSUPPORTED = 3,
  TENON_ERROR_UNAVAILABLE = 4,
  TENON_ERROR_OUT_OF_MEMORY = 5,
  TENON_ERROR_DEADLINE_EXCEEDED = 6,
  TENON_ERROR_DEVICE_LOST = 7
};

/* Receives bytes. Each write appends a copy. */
typedef struct TenonSink {
  void *context;
  void (*write)(void *context, const void *data, size_t size);
} TenonSink;

/* The head of a link in an extension chain; the extension's own fields follow it. A reader skips
 * a name that it does not know, unless the link is `required`: then it refuses the whole. */
typedef struct TenonExtension {
  size_t struct_size;
  const struct TenonExtension *next;
  const char *name;
  uint32_t required;
} TenonExtension;

/* A bool takes one byte, which is 0 or 1. */
typedef uint32_t TenonElementType;
enum {
  TENON_TYPE_UNKNOWN = 0,
  TENON_TYPE_BOOL = 1,
  TENON_TYPE_I8 = 2,
  TENON_TYPE_I16 = 3,
  TENON_TYPE_I32 = 4,
  TENON_TYPE_I64 = 5,
  TENON_TYPE_U8 = 6,
  TENON_TYPE_U16 = 7,
  TENON_TYPE_U32 = 8,
  TENON_TYPE_U64 = 9,
  TENON_TYPE_F16 = 10,
  TENON_TYPE_BF16 = 11,
  TENON_TYPE_F32 = 12,
  TENON_TYPE_F64 = 13,
  /* Storage types, which only a model's inputs and outputs have. An element takes one byte, with
   * its code in the low bits and zeros above. A plugin sees those bytes as TENON_TYPE_U8. */
  TENON_TYPE_F8E4M3FN = 14,
  TENON_TYPE_F8E4M3FNUZ = 15,
  TENON_TYPE_F8E5M2 = 16,
  TENON_TYPE_F8E5M2FNUZ = 17,
  TENON_TYPE_F8E8M0 = 18,
  TENON_TYPE_F4E2M1 = 19,
  TENON_TYPE_I4 = 20,
  TENON_TYPE_U4 = 21,
  TENON_TYPE_I2 = 22,
  TENON_TYPE_U2 = 23
};

#endif
