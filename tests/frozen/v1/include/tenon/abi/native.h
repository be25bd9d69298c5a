/* The second library of a native plugin, opened only to compile. It links the host's own shared
 * MLIR, so C++ objects cross here, as untyped pointers, once the handshake has shown that they can.
 *
 * The library must stay loaded as long as the process: link it with `-z nodelete`.
 */
#ifndef TENON_ABI_NATIVE_H
#define TENON_ABI_NATIVE_H

#include <tenon/abi/machine.h>

/* The native half's compiler for one machine. Several threads use it at once. */
typedef struct TenonNativeCompiler TenonNativeCompiler;

typedef struct TenonNativeTable {
  size_t struct_size;

  /* The handshake: the host calls nothing below unless both equal its own. */
  uint32_t llvm_major;
  /* `mlir::TypeID::get<mlir::OpTrait::IsTerminator>()`. It differs if the library has its own copy
   * of MLIR, or was built by a compiler that spells type names differently. */
  const void *terminator_trait_id;

  TenonStatus (*create)(const TenonMachine *machine, TenonNativeCompiler **compiler,
                        const TenonSink *error);
  void (*destroy)(TenonNativeCompiler *compiler);

  /* `registry` is a `mlir::DialectRegistry`. The host loads every dialect put in it. */
  TenonStatus (*register_dialects)(TenonNativeCompiler *compiler, void *registry,
                                   const TenonSink *error);
  /* `pipeline` is a `mlir::OpPassManager` on a kernel's `builtin.module`. */
  TenonStatus (*add_passes)(TenonNativeCompiler *compiler, void *pipeline, const TenonSink *error);
  /* `kernel` is the `mlir::Operation` of that module, after the passes. */
  TenonStatus (*emit)(TenonNativeCompiler *compiler, void *kernel, const TenonSink *binary,
                      const TenonSink *error);
} TenonNativeTable;

#define TENON_NATIVE_ENTRY_NAME "tenon_native_entry"

typedef const TenonNativeTable *(*TenonNativeEntry)(void);

#endif
