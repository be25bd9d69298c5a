/* A read-only view of IR, for emitters and for the callbacks of rules.
 *
 * Handles, and the memory that a function points to, are valid until the plugin returns from the
 * call that gave it the table. Two handles name the same thing exactly when they are equal.
 * A question that has no answer, such as an index out of range, gives null or zero.
 */
#ifndef TENON_ABI_IR_H
#define TENON_ABI_IR_H

#include <tenon/abi/base.h>

typedef struct TenonOp TenonOp;
typedef struct TenonBlock TenonBlock;
typedef struct TenonValue TenonValue;
typedef struct TenonType TenonType;
typedef struct TenonAttribute TenonAttribute;

/* Does not end with a zero byte. */
typedef struct TenonText {
  const char *data;
  size_t size;
} TenonText;

typedef struct TenonIntegers {
  const int64_t *data;
  size_t count;
} TenonIntegers;

typedef uint32_t TenonTypeKind;
enum {
  TENON_TYPE_KIND_OTHER = 0,
  TENON_TYPE_KIND_INDEX = 1,
  TENON_TYPE_KIND_SCALAR = 2,
  TENON_TYPE_KIND_TENSOR = 3,
  /* A `!tile.view`. */
  TENON_TYPE_KIND_VIEW = 4,
  /* Two or more scalars, in a thread's registers. */
  TENON_TYPE_KIND_VECTOR = 5
};

typedef uint32_t TenonAttributeKind;
enum {
  TENON_ATTRIBUTE_OTHER = 0,
  TENON_ATTRIBUTE_INTEGER = 1,
  TENON_ATTRIBUTE_BOOL = 2,
  TENON_ATTRIBUTE_FLOAT = 3,
  TENON_ATTRIBUTE_STRING = 4,
  TENON_ATTRIBUTE_INTEGERS = 5,
  TENON_ATTRIBUTE_DICTIONARY = 6,
  /* The elements of a constant tensor. */
  TENON_ATTRIBUTE_ELEMENTS = 7
};

typedef struct TenonIrTable {
  size_t struct_size;

  /* With its dialect: "tile.for". */
  TenonText (*op_name)(const TenonOp *op);
  size_t (*op_operand_count)(const TenonOp *op);
  const TenonValue *(*op_operand)(const TenonOp *op, size_t index);
  size_t (*op_result_count)(const TenonOp *op);
  const TenonValue *(*op_result)(const TenonOp *op, size_t index);
  size_t (*op_region_count)(const TenonOp *op);
  /* Every region is one block. */
  const TenonBlock *(*op_region)(const TenonOp *op, size_t index);
  /* A dictionary. */
  const TenonAttribute *(*op_attributes)(const TenonOp *op);
  /* The next op of the same block. */
  const TenonOp *(*op_next)(const TenonOp *op);
  /* Writes the name of the model's node that the op came from; of several, joined by commas. */
  void (*op_source_node)(const TenonOp *op, const TenonSink *name);

  size_t (*block_argument_count)(const TenonBlock *block);
  const TenonValue *(*block_argument)(const TenonBlock *block, size_t index);
  const TenonOp *(*block_first_op)(const TenonBlock *block);

  const TenonType *(*value_type)(const TenonValue *value);
  /* Null for a block's argument. */
  const TenonOp *(*value_defining_op)(const TenonValue *value);

  TenonTypeKind (*type_kind)(const TenonType *type);
  /* Of a scalar, a vector, a tensor or a view. */
  TenonElementType (*type_element)(const TenonType *type);
  TenonIntegers (*type_shape)(const TenonType *type);
  /* Of a view. Strides count elements, and the memory indexes the machine's memories. */
  TenonIntegers (*type_strides)(const TenonType *type);
  uint32_t (*type_memory)(const TenonType *type);

  TenonAttributeKind (*attribute_kind)(const TenonAttribute *attribute);
  /* Of a number, or of elements. */
  const TenonType *(*attribute_type)(const TenonAttribute *attribute);
  /* An integer, whose bits are kept if it is unsigned; or a bool, as 0 or 1. */
  int64_t (*attribute_integer)(const TenonAttribute *attribute);
  double (*attribute_float)(const TenonAttribute *attribute);
  TenonText (*attribute_string)(const TenonAttribute *attribute);
  TenonIntegers (*attribute_integers)(const TenonAttribute *attribute);
  /* Writes a number or elements as memory holds them: dense, row-major and little-endian. */
  void (*attribute_bytes)(const TenonAttribute *attribute, const TenonSink *bytes);
  /* A dictionary's entries are sorted by name. */
  size_t (*attribute_entry_count)(const TenonAttribute *attribute);
  TenonText (*attribute_entry_name)(const TenonAttribute *attribute, size_t index);
  const TenonAttribute *(*attribute_entry_value)(const TenonAttribute *attribute, size_t index);
} TenonIrTable;

#endif
