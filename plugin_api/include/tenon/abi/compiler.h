/* A plugin's compiler: its dialect, the rules that rewrite to it, its costs and its emitter.
 *
 * Every function may be called from several threads at once, gives the same answer to the same
 * question, and keeps no IR handle after it returns.
 */
#ifndef TENON_ABI_COMPILER_H
#define TENON_ABI_COMPILER_H

#include <tenon/abi/cost.h>
#include <tenon/abi/ir.h>
#include <tenon/abi/machine.h>
#include <tenon/abi/schedule.h>

/* The versions of the two op sets, and of the accepted IRDL, PDL and constraint library. */
#define TENON_TN_VERSION 1
#define TENON_TILE_VERSION 1
#define TENON_RULES_VERSION 1

/* What a rule passes to a callback. One member is set. */
typedef struct TenonRuleArgument {
  const TenonOp *op;
  const TenonValue *value;
  const TenonType *type;
  const TenonAttribute *attribute;
} TenonRuleArgument;

/* One call of a callback. */
typedef struct TenonRuleCall {
  size_t struct_size;
  const TenonIrTable *ir;
  /* A range of values or types arrives as one argument for each. */
  const TenonRuleArgument *arguments;
  size_t argument_count;
  /* A rewrite calls one of these, with `context`, to return its attribute. */
  void *context;
  void (*return_integer)(void *context, int64_t value);
  void (*return_float)(void *context, double value);
  void (*return_string)(void *context, TenonText value);
  void (*return_integers)(void *context, TenonIntegers values);
  /* `size` bytes of dense row-major elements. */
  TenonStatus (*return_constant)(void *context, TenonElementType element, TenonIntegers shape,
                                 const void *data, size_t size, const TenonSink *error);
  /* Writes the element of `output` for each of the `samples` of `input`'s elements. Fails with
   * TENON_ERROR_UNSUPPORTED unless one tensor is an elementwise function of the other alone. */
  TenonStatus (*evaluate)(const TenonValue *input, const TenonValue *output, const void *samples,
                          size_t size, const TenonSink *results, const TenonSink *error);
} TenonRuleCall;

typedef uint32_t TenonCallbackKind;
enum {
  /* Called once the rule's ops, operands and attributes have matched, in the order written. It
   * returns TENON_OK to accept, or TENON_ERROR_UNSUPPORTED to refuse; the message is the reason
   * that users see if no other rule takes the op. */
  TENON_CALLBACK_CONSTRAINT = 0,
  /* Computes an attribute for an op that the rule creates. It is too late to refuse. */
  TENON_CALLBACK_REWRITE = 1
};

/* A function that rules call by name. */
typedef struct TenonCallback {
  size_t struct_size;
  const char *name;
  TenonCallbackKind kind;
  /* Passed to `call`. */
  const void *data;
  TenonStatus (*call)(TenonCompiler *compiler, const void *data, const TenonRuleCall *call,
                      const TenonSink *error);
} TenonCallback;

/* Bytes of one of a linked executable's buffers. */
typedef struct TenonLinkedRange {
  uint64_t buffer;
  uint64_t offset;
  uint64_t size;
} TenonLinkedRange;

/* A launch that a linked executable replaces. */
typedef struct TenonLinkedLaunch {
  size_t struct_size;
  /* What the emitter made of its kernel. */
  const void *binary;
  size_t binary_size;
  /* The kernel's arguments, inputs first. */
  const TenonLinkedRange *ranges;
  size_t range_count;
  size_t input_count;
} TenonLinkedLaunch;

typedef struct TenonCompilerTable {
  size_t struct_size;
  const TenonExtension *extensions;
  /* What the plugin was written against. The host offers it nothing newer. */
  uint32_t tn_version;
  uint32_t tile_version;
  uint32_t rules_version;

  TenonStatus (*create)(const TenonMachine *machine, TenonCompiler **compiler,
                        const TenonSink *error);
  void (*destroy)(TenonCompiler *compiler);
  const TenonCostTable *cost;

  /* Optional. IRDL text for one dialect, which has the plugin's name. The attributes `traits`,
   * `reads` and `writes` of each `irdl.operation` declare its traits and effects. */
  const char *dialect;
  /* Optional. PDL text. */
  const char *rules;
  const TenonCallback *callbacks;
  size_t callback_count;

  /* A plugin sets one of the next two. `kernel` is a `tile.kernel` whose work the rules have
   * rewritten, or a `func.func` on tensors around one op that they claimed, whose arguments are
   * that op's operands. */
  TenonStatus (*emit)(TenonCompiler *compiler, const TenonIrTable *ir, const TenonOp *kernel,
                      const TenonSink *binary, const TenonSink *error);
  /* The file name of a library in the folder `native` beside this one: see <tenon/abi/native.h>. */
  const char *native_library;

  /* Optional. */
  const TenonScheduleTable *schedule;

  /* Optional. Called for each constant operand of a claimed op, with its dense elements. What it
   * writes, if anything, is stored and passed to the kernel in their place. Ops that differ only in
   * their constants share a kernel, so the emitter cannot know what was written. */
  TenonStatus (*encode_constant)(TenonCompiler *compiler, const TenonIrTable *ir, const TenonOp *op,
                                 size_t operand, const void *data, size_t size,
                                 const TenonSink *encoded, const TenonSink *error);

  /* Optional. Joins launches that follow one another on the device into one executable, which must
   * have their effect in order. Its buffers are the constants that they read, and last the arena
   * that holds all else. The driver then loads only what this writes. */
  TenonStatus (*link)(TenonCompiler *compiler, const TenonLinkedLaunch *launches, size_t count,
                      const TenonSink *binary, const TenonSink *error);
} TenonCompilerTable;

#endif
