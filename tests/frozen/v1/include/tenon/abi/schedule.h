/* How a plugin steers the core's fusion and its loop scheduler. Neither can make a result wrong:
 * the core keeps every dependence, whatever the plugin prefers. */
#ifndef TENON_ABI_SCHEDULE_H
#define TENON_ABI_SCHEDULE_H

#include <tenon/abi/cost.h>

/* A group of ops has the highest class of its members. */
typedef uint32_t TenonOpClass;
enum {
  TENON_CLASS_RESHAPE = 0,
  TENON_CLASS_ELEMENTWISE = 1,
  TENON_CLASS_BROADCAST = 2,
  TENON_CLASS_REDUCE = 3,
  TENON_CLASS_CONTRACTION = 4,
  TENON_CLASS_OPAQUE = 5
};

typedef uint32_t TenonFusionLayer;
enum {
  /* The two groups would become one loop nest. */
  TENON_FUSION_LOOP = 0,
  /* They would become one kernel, with what passes between them in local memory. */
  TENON_FUSION_MEMORY = 1,
  /* They are independent, and would share a launch on disjoint cores. */
  TENON_FUSION_PARALLEL = 2
};

typedef uint32_t TenonFusionVerdict;
enum {
  /* The core's rules and the cost model decide. */
  TENON_VERDICT_DEFAULT = 0,
  /* Merge them even if those would not, provided that the result can be lowered. */
  TENON_VERDICT_MERGE = 1,
  TENON_VERDICT_VETO = 2
};

typedef struct TenonFusionGroup {
  size_t struct_size;
  TenonOpClass kind;
  /* The kinds of its `tn.map` ops, such as "add". */
  const char *const *operations;
  size_t operation_count;
  const TenonGroupWork *work;
} TenonFusionGroup;

typedef uint32_t TenonLoopKind;
enum {
  TENON_LOOP_PARALLEL = 0,
  TENON_LOOP_REDUCTION = 1,
  /* A loop of the result along which the statement also reduces, as in a softmax. It is ordered
   * among the parallel loops, but is never shared with another statement or cut into tiles. */
  TENON_LOOP_ROW = 2
};

/* It counts from 0 in steps of 1. */
typedef struct TenonLoop {
  size_t struct_size;
  int64_t extent;
  TenonLoopKind kind;
} TenonLoop;

/* The index into one dimension: `start` plus each loop's iterator times its step. */
typedef struct TenonSubscript {
  size_t struct_size;
  /* One for each loop. */
  const int64_t *steps;
  int64_t start;
} TenonSubscript;

enum {
  TENON_ACCESS_WRITES = 1,
  /* Of a contraction. The left factor is the first access, and the right one the second. */
  TENON_ACCESS_FACTOR = 2,
  /* A constant factor, which the core repacks along the lanes loop if that is a parallel loop
   * which the other factor does not use. */
  TENON_ACCESS_PACKABLE = 4,
  /* Read for each term of the reduction, and not just once for each result. */
  TENON_ACCESS_IN_REDUCTION = 8
};

typedef struct TenonAccess {
  size_t struct_size;
  /* Equal numbers are one tensor. */
  uint32_t tensor;
  uint32_t flags;
  TenonElementType type;
  /* In elements, one for each loop. */
  const int64_t *strides;
  /* A bit for each loop along which the row that it gathers changes. */
  uint64_t gathered_loops;
  /* One for each dimension, but only if the tensor passes between the statements. */
  const TenonSubscript *subscripts;
  size_t subscript_count;
} TenonAccess;

/* Scalar operations. Slow ones are divisions and transcendentals. */
typedef struct TenonOperations {
  uint32_t simple;
  uint32_t slow;
} TenonOperations;

/* One loop nest: an op with the producers and the epilogue that were fused into it. */
typedef struct TenonStatement {
  size_t struct_size;
  TenonOpClass kind;
  /* The widest that it computes in. */
  TenonElementType type;
  /* The loops of the result, in its order; then the reduction loops. */
  const TenonLoop *loops;
  size_t loop_count;
  const TenonAccess *accesses;
  size_t access_count;
  /* What it computes for each term of its reduction, and for each element of its result. */
  TenonOperations per_term;
  TenonOperations per_result;
} TenonStatement;

/* A row of a schedule picks one loop of each statement. This is what that loop must be. */
typedef uint32_t TenonConstraintKind;
enum {
  /* The loop whose index is `argument`. */
  TENON_CONSTRAINT_ITERATOR = 0,
  /* The loop with the same index as the one that this row picks of statement `argument`. */
  TENON_CONSTRAINT_SAME_LOOP = 1,
  TENON_CONSTRAINT_PARALLEL = 2,
  /* Any loop. It takes the lanes role, which only one row can have: its elements lie side by side
   * in a vector, or in a row of a matrix engine's right operand. */
  TENON_CONSTRAINT_LANES = 3,
  /* One along which access `argument` has stride 1, or would be repacked. It takes the lanes
   * role. */
  TENON_CONSTRAINT_CONTIGUOUS = 4,
  /* Of a contraction: a loop of the result that only the left factor uses, one that only the right
   * factor uses, and a reduction loop. */
  TENON_CONSTRAINT_INTRINSIC_M = 5,
  TENON_CONSTRAINT_INTRINSIC_N = 6,
  TENON_CONSTRAINT_INTRINSIC_K = 7
};

typedef struct TenonConstraint {
  size_t struct_size;
  TenonConstraintKind kind;
  uint32_t statement;
  uint32_t argument;
} TenonConstraint;

#define TENON_NO_PARENT UINT32_MAX

/* Constrains one row: the outermost if it has no parent, and otherwise the one after its parent's.
 * Siblings are alternatives, and the earlier is preferred. */
typedef struct TenonConstraintNode {
  size_t struct_size;
  /* Optional. Dumps show the names along the chosen path. */
  const char *name;
  /* The index of an earlier node, or TENON_NO_PARENT. */
  uint32_t parent;
  const TenonConstraint *constraints;
  size_t constraint_count;
} TenonConstraintNode;

/* Receives a tree. Each call appends a copy of one node. */
typedef struct TenonTreeSink {
  void *context;
  void (*add)(void *context, const TenonConstraintNode *node);
} TenonTreeSink;

/* Both entries are optional. */
typedef struct TenonScheduleTable {
  size_t struct_size;
  TenonStatus (*fusion_verdict)(TenonCompiler *compiler, TenonFusionLayer layer,
                                const TenonFusionGroup *producer, const TenonFusionGroup *consumer,
                                TenonFusionVerdict *verdict, const TenonSink *error);
  /* For one statement, the rows are all of its loops, with the reduction loops innermost. For
   * several, which are in program order, they are the parallel loops that all of them share. */
  TenonStatus (*constraint_tree)(TenonCompiler *compiler, const TenonStatement *statements,
                                 size_t statement_count, const TenonTreeSink *tree,
                                 const TenonSink *error);
} TenonScheduleTable;

#endif
