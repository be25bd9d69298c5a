/* The machine description: all that the compiler knows of a target, and all that a plugin's
 * compiler and driver share. It is plain data, so it can be saved and used without the device. */
#ifndef TENON_ABI_MACHINE_H
#define TENON_ABI_MACHINE_H

#include <tenon/abi/base.h>

typedef uint32_t TenonDeviceKind;
enum {
  /* The processor that runs the application. It takes what other targets decline. */
  TENON_DEVICE_HOST = 0,
  TENON_DEVICE_ACCELERATOR = 1,
  TENON_DEVICE_GPU = 2,
  /* These two run only when a user names them. */
  TENON_DEVICE_SOFTWARE_GPU = 3,
  TENON_DEVICE_SIMULATOR = 4
};

/* How far the core lowers a node that the plugin's rules did not claim in the graph. */
typedef uint32_t TenonLevel;
enum {
  /* Not at all: the plugin runs only what it claims. */
  TENON_LEVEL_GRAPH = 0,
  /* To tiles in scratchpads, with copies and synchronization. */
  TENON_LEVEL_TILE = 1,
  /* To loops over scalars and vectors: one for each core, or for each thread of a workgroup. */
  TENON_LEVEL_LOOP = 2
};

typedef uint32_t TenonMemoryKind;
enum {
  TENON_MEMORY_MAIN = 0,
  TENON_MEMORY_SCRATCHPAD = 1,
  TENON_MEMORY_CACHE = 2,
  TENON_MEMORY_REGISTERS = 3
};

enum {
  TENON_MEMORY_HOST_VISIBLE = 1 << 0,
  /* Mapped bytes need no flush or invalidate. */
  TENON_MEMORY_HOST_COHERENT = 1 << 1,
  /* Host memory with this memory's alignment can serve as a buffer, without a copy. */
  TENON_MEMORY_IMPORT = 1 << 2,
  /* So can host memory that is aligned only for its elements, though kernels may be slower on it.
   */
  TENON_MEMORY_IMPORT_UNALIGNED = 1 << 3
};

/* Memory 0 is the main memory that holds buffers, shared by all cores. Each core has its own copy
 * of the others. Caches and registers are listed from the largest to the smallest. */
typedef struct TenonMemory {
  size_t struct_size;
  const char *name;
  TenonMemoryKind kind;
  uint32_t flags;
  uint64_t size;
  uint64_t alignment;
  /* What can be read from it: by all cores together for main memory, else by one. */
  double bytes_per_ns;
  double latency_ns;
} TenonMemory;

typedef uint32_t TenonRounding;
enum { TENON_ROUND_NEAREST_EVEN = 0, TENON_ROUND_NEAREST_AWAY = 1, TENON_ROUND_TOWARD_ZERO = 2 };

/* An element type that an engine computes in. */
typedef struct TenonIntrinsic {
  size_t struct_size;
  TenonElementType operand_type;
  TenonElementType accumulator_type;
  /* One step: an m x k by k x n product for a matrix engine; 1 x lanes x 1 for a vector engine.
   * At loop level that may also have a dot product of signed integers, in which each lane sums k
   * terms. The core then uses `vector.contract` on vectors of up to lanes x k elements. With U8
   * operands, the k factors that all lanes share are unsigned bytes and the others are signed
   * ones, and both arrive extended to i16. */
  uint32_t m;
  uint32_t n;
  uint32_t k;
  TenonRounding rounding;
  /* Multiply-accumulates or vector lane operations, for one core. */
  double operations_per_ns;
  /* The bound on one operation's relative error; 0 when it is correctly rounded. */
  double relative_error;
} TenonIntrinsic;

/* A pair of indices into the machine's memories. */
typedef struct TenonRoute {
  uint32_t from;
  uint32_t to;
} TenonRoute;

typedef uint32_t TenonEngineKind;
enum { TENON_ENGINE_MATRIX = 0, TENON_ENGINE_VECTOR = 1, TENON_ENGINE_DMA = 2 };

/* What an engine can do beyond its kind. Each lets the core use more of the `tile` dialect. */
enum {
  /* A DMA engine fills the border of what it loads from main memory: `tile.pad`. */
  TENON_ENGINE_PADS = 1 << 0,
  /* A DMA engine loads by indices, or a vector engine looks up in a table: `tile.gather`. */
  TENON_ENGINE_GATHERS = 1 << 1,
  /* A vector engine's arithmetic widens its sources, and rounds floats to a narrower target. */
  TENON_ENGINE_CONVERTS = 1 << 2,
  /* A vector engine multiplies and adds in one operation: the map `mac`. */
  TENON_ENGINE_MULTIPLY_ADDS = 1 << 3,
  /* At loop level, a vector engine fetches lines into its caches ahead of their use:
   * `memref.prefetch`, perhaps beyond a buffer's end. */
  TENON_ENGINE_PREFETCHES = 1 << 4
};

/* A unit of a core. It runs its instructions in order, and concurrently with the other engines. */
typedef struct TenonEngine {
  size_t struct_size;
  const char *name;
  TenonEngineKind kind;
  /* The most strided dimensions in one vector or DMA instruction. */
  uint32_t max_rank;
  /* Where a matrix engine's dense row-major operands live. A vector engine's are all in
   * `result_memory`. */
  uint32_t lhs_memory;
  uint32_t rhs_memory;
  uint32_t result_memory;
  const TenonIntrinsic *intrinsics;
  size_t intrinsic_count;
  /* The copies that a DMA engine can make. */
  const TenonRoute *routes;
  size_t route_count;
  uint32_t flags;
} TenonEngine;

/* How a machine at loop level runs a kernel as a grid of workgroups. A workgroup runs on one core,
 * and its threads share the first scratchpad. The registers are those of one thread, and their
 * alignment is that of its widest vector. */
typedef struct TenonWorkgroups {
  size_t struct_size;
  /* In every workgroup: a power of two. */
  uint32_t threads;
  /* How many of those run in lockstep: a power of two. */
  uint32_t subgroup_threads;
  /* How many workgroups a core overlaps, if the scratchpad has room for all. */
  uint32_t resident;
  /* The limits of one launch. Indices are 32-bit, so no buffer may reach 2 GiB. */
  uint32_t max_workgroups;
  uint32_t max_buffers;
  uint32_t max_buffer_bytes;
  /* How often one thread may enter or repeat its loops, all counted together. */
  uint32_t max_iterations;
} TenonWorkgroups;

/* A fact that only the plugin understands, such as an instruction set. The host stores it. */
typedef struct TenonProperty {
  const char *key;
  const char *value;
} TenonProperty;

enum {
  /* Kernels may work on tensors whose extents are known only when they run. */
  TENON_MACHINE_BOUNDED_SHAPES = 1 << 0,
  /* It requantizes by an integer multiplier and a shift, so quantized models need no floats. */
  TENON_MACHINE_REQUANTIZES = 1 << 1,
  /* Its 3 x 3 convolutions of f32 may use Winograd's algorithm, which rounds differently. */
  TENON_MACHINE_WINOGRAD = 1 << 2
};

typedef struct TenonMachine {
  size_t struct_size;
  const TenonExtension *extensions;
  /* What follows the colon in the target's name; empty if the plugin has one target. */
  const char *variant;
  /* One line for people. */
  const char *summary;
  TenonDeviceKind kind;
  TenonLevel level;
  uint32_t cores;
  /* How many event ids each ordered pair of engines has. */
  uint32_t events;
  double clock_ghz;
  const TenonMemory *memories;
  size_t memory_count;
  const TenonEngine *engines;
  size_t engine_count;
  /* The element types that kernels may hold. */
  const TenonElementType *types;
  size_t type_count;
  const TenonProperty *properties;
  size_t property_count;
  uint32_t flags;
  /* What a core's scalar unit takes to run or queue one op of the `tile` dialect. */
  double issue_ns;
  /* Null unless it runs workgroups. */
  const TenonWorkgroups *workgroups;
} TenonMachine;

typedef struct TenonMachineVisitor {
  void *context;
  void (*visit)(void *context, const TenonMachine *machine);
} TenonMachineVisitor;

enum {
  /* `enumerate` asks the system for its devices, which is slow. The host calls it only when one
   * may be wanted. None is of the kind TENON_DEVICE_HOST, and a failure says why there is none. */
  TENON_DESCRIPTION_SEARCHES = 1 << 0
};

/* Thread-safe. */
typedef struct TenonDescriptionTable {
  size_t struct_size;
  /* Visits each target that the plugin offers here, its default first. */
  TenonStatus (*enumerate)(const TenonMachineVisitor *visitor, const TenonSink *error);
  /* Optional. Visits the target that `variant` names when it is none of the enumerated ones: a
   * file in the vendor's own format, say. */
  TenonStatus (*describe)(const char *variant, const TenonMachineVisitor *visitor,
                          const TenonSink *error);
  uint32_t flags;
} TenonDescriptionTable;

#endif
