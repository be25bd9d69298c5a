/* The cost model. The core compares its answers to choose devices, tile sizes and loop orders. */
#ifndef TENON_ABI_COST_H
#define TENON_ABI_COST_H

#include <tenon/abi/base.h>

/* A plugin's compiler for one machine. */
typedef struct TenonCompiler TenonCompiler;

/* Finite and not negative. */
typedef struct TenonCost {
  double nanoseconds;
  double joules;
  /* 0 if `joules` is unknown. */
  uint32_t has_joules;
  /* The last part of `nanoseconds`, in which the engine already works on its next instruction. */
  double latency_ns;
} TenonCost;

/* A whole kernel before it is tiled, on all cores. */
typedef struct TenonGroupWork {
  size_t struct_size;
  TenonElementType type;
  uint64_t macs;
  /* Scalar operations other than the MACs. Slow ones are divisions and transcendentals. */
  uint64_t simple_operations;
  uint64_t slow_operations;
  /* Each operand and result, counted once. */
  uint64_t bytes;
} TenonGroupWork;

typedef uint32_t TenonTileKind;
enum {
  /* Adds the product of an m x k and a k x n operand to an accumulator. */
  TENON_TILE_CONTRACT = 0,
  /* Applies operations to m rows of n contiguous elements; k is 1. */
  TENON_TILE_MAP = 1
};

/* Computation on one core, with the operands in the memory that the engine reads. */
typedef struct TenonTileWork {
  size_t struct_size;
  TenonTileKind kind;
  uint32_t engine;
  /* That of a product's factors, or of a map's widest operand. */
  TenonElementType type;
  uint64_t m;
  uint64_t n;
  uint64_t k;
  /* For each element of a map. */
  uint32_t simple_operations;
  uint32_t slow_operations;
} TenonTileWork;

/* One core's copy between two memories, or the traffic between two levels of its caches. */
typedef struct TenonCopyWork {
  size_t struct_size;
  uint32_t from_memory;
  uint32_t to_memory;
  uint64_t bytes;
  /* The length of each contiguous run. */
  uint64_t run_bytes;
  /* How many cores make such a copy at the same time. */
  uint32_t cores;
  /* Between scratchpads and main memory, the DMA engine that makes it. */
  uint32_t engine;
} TenonCopyWork;

/* A tensor's way between the host's memory and the device's main memory. One that passes between
 * two devices is downloaded from the first and uploaded to the second. */
typedef struct TenonTransferWork {
  size_t struct_size;
  uint64_t bytes;
  /* 0 for a download. */
  uint32_t is_upload;
} TenonTransferWork;

/* A device's energy is unknown unless `group` gives joules. Other answers without count as none. */
typedef struct TenonCostTable {
  size_t struct_size;
  TenonStatus (*group)(TenonCompiler *compiler, const TenonGroupWork *work, TenonCost *cost,
                       const TenonSink *error);
  TenonStatus (*tile)(TenonCompiler *compiler, const TenonTileWork *work, TenonCost *cost,
                      const TenonSink *error);
  TenonStatus (*copy)(TenonCompiler *compiler, const TenonCopyWork *work, TenonCost *cost,
                      const TenonSink *error);
  TenonStatus (*launch)(TenonCompiler *compiler, TenonCost *cost, const TenonSink *error);
  TenonStatus (*transfer)(TenonCompiler *compiler, const TenonTransferWork *work, TenonCost *cost,
                          const TenonSink *error);
} TenonCostTable;

#endif
