/* libtenon: loads or compiles models, and runs them on the devices that it finds.
 *
 * - A function that can fail returns a status. Unless that is TENON_OK, it sets no handle, and
 *   tenon_last_error names the cause.
 * - Runtimes and models may be used from any number of threads. So may a tensor that no run writes.
 * - Objects may be released in any order, and releasing null does nothing.
 * - `options` is null, or strings that end with a null pointer. They are spelled as on the command
 *   line, each as one string: "--target=NAME", "--shape=image=1x3x224x224", "--no-fallback".
 * - The Info structs belong to the object that returned them, and may gain fields at their ends.
 *
 * Artifacts and plugins are code. Load only those that you trust.
 */
#ifndef TENON_RUNTIME_H
#define TENON_RUNTIME_H

#include <tenon/abi/machine.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TenonRuntime TenonRuntime;
typedef struct TenonModel TenonModel;
typedef struct TenonTensor TenonTensor;

/* Such as "0.1.0". */
const char *tenon_version(void);

/* The cause of this thread's last failure. It lasts until the next one. */
const char *tenon_last_error(void);

/* Runtimes: the plugins, and the devices that their models share. */

/* It may be called from any thread, for as long as the runtime or one of its models lives. */
typedef void (*TenonWarningHandler)(void *context, const char *message);

/* Takes --threads=N and --plugin=LIB. Without a handler, warnings go to standard error. */
TenonStatus tenon_runtime_create(const char *const *options, TenonWarningHandler handler,
                                 void *context, TenonRuntime **runtime);
void tenon_runtime_release(TenonRuntime *runtime);

typedef struct TenonTargetInfo {
  /* What --target takes. */
  const char *name;
  const char *description;
  TenonDeviceKind kind;
  /* Null if a device here runs its code, and otherwise why none does. */
  const char *unavailable;
} TenonTargetInfo;

/* The first call looks for the devices. An index out of range gives null, here and below. */
size_t tenon_runtime_target_count(TenonRuntime *runtime);
const TenonTargetInfo *tenon_runtime_target(TenonRuntime *runtime, size_t index);

/* Tensors: dense and row-major. An element takes a whole number of bytes, and a bool is 0 or 1. */

/* Runs read and write `data` itself, which must be aligned for its elements and outlive the tensor.
 * As an output it gets the result's shape, which may take up to `capacity` bytes. */
TenonStatus tenon_tensor_wrap(TenonElementType element, const int64_t *shape, size_t rank,
                              void *data, size_t capacity, TenonTensor **tensor);

/* These are empty until a run writes them, and grow as needed. The second stays in the memory of
 * the device that computed it, where a later run on that device finds it. */
TenonStatus tenon_tensor_create(TenonTensor **tensor);
TenonStatus tenon_tensor_create_on_device(TenonTensor **tensor);
void tenon_tensor_release(TenonTensor *tensor);

/* What these return holds until a run writes the tensor. */
TenonElementType tenon_tensor_element(const TenonTensor *tensor);
size_t tenon_tensor_rank(const TenonTensor *tensor);
const int64_t *tenon_tensor_shape(const TenonTensor *tensor);
size_t tenon_tensor_byte_size(const TenonTensor *tensor);
/* Null for a tensor on a device. */
void *tenon_tensor_data(const TenonTensor *tensor);

/* Copies the elements, from wherever they are, to `data`. */
TenonStatus tenon_tensor_read(const TenonTensor *tensor, void *data, size_t capacity);

/* Models. */

/* A .tnn file is mapped, and the best variant that can run here is made ready; it takes --target,
 * --prefer and --no-fallback. Any other model needs the compiler, takes its options, has no
 * variants, and is compiled when a call brings shapes that it has no code for. */
TenonStatus tenon_model_load(TenonRuntime *runtime, const char *path, const char *const *options,
                             TenonModel **model);

/* Compiles a variant now for each --target and each set of --shape. It needs no device. */
TenonStatus tenon_model_compile(TenonRuntime *runtime, const char *path, const char *const *options,
                                TenonModel **model);

/* Writes the variants, atomically, as a .tnn file. */
TenonStatus tenon_model_save(const TenonModel *model, const char *path);

/* Asynchronous calls that are under way finish. */
void tenon_model_release(TenonModel *model);

typedef struct TenonTensorInfo {
  const char *name;
  TenonElementType element;
  /* -1 if it is not known. */
  int32_t rank;
  /* The sizes that each dimension may have. INT64_MAX stands for no bound. */
  const int64_t *least;
  const int64_t *bound;
} TenonTensorInfo;

/* Their sizes span those of all variants. */
size_t tenon_model_input_count(const TenonModel *model);
const TenonTensorInfo *tenon_model_input(const TenonModel *model, size_t index);
size_t tenon_model_output_count(const TenonModel *model);
const TenonTensorInfo *tenon_model_output(const TenonModel *model, size_t index);

typedef struct TenonVariantInfo {
  /* Those that it was compiled for, separated by commas. */
  const char *targets;
  /* A line for each device: its plugin and version, instruction set and features. */
  const char *needs;
  /* One for each of the model's inputs and outputs. */
  const TenonTensorInfo *const *inputs;
  const TenonTensorInfo *const *outputs;
  /* Predicted for a run at the bounds. The energy is negative if it is not known. */
  double nanoseconds;
  double joules;
  /* What its weights take, and what each run that is under way takes besides. */
  uint64_t constant_bytes;
  uint64_t working_bytes;
  /* The nodes that its targets declined, and that run on the host. */
  size_t fallback_count;
} TenonVariantInfo;

#define TENON_NO_VARIANT SIZE_MAX

size_t tenon_model_variant_count(const TenonModel *model);
const TenonVariantInfo *tenon_model_variant(const TenonModel *model, size_t index);

/* Fails, with the reason, if the variant cannot run here. */
TenonStatus tenon_model_check_variant(TenonModel *model, size_t index);

/* Makes the variant ready, and has it serve every call unless its device is lost. With
 * TENON_NO_VARIANT, each call gets the best variant for its shapes again. */
TenonStatus tenon_model_choose_variant(TenonModel *model, size_t index);

/* The one that last served, was chosen or was made ready; else TENON_NO_VARIANT. */
size_t tenon_model_current_variant(const TenonModel *model);

/* Why the current variant was taken over this one; null for the current one itself. The text lasts
 * until this thread calls the function again. */
const char *tenon_model_why_passed_over(TenonModel *model, size_t index);

/* Tensors are in the model's order. An output may be one of the inputs. After a failure the
 * outputs hold anything. If a device is lost, the next variant repeats the call, unless an output
 * is an input. */
TenonStatus tenon_model_run(TenonModel *model, const TenonTensor *const *inputs, size_t input_count,
                            TenonTensor *const *outputs, size_t output_count);

/* `message` is null on success, and lasts until the callback returns. */
typedef void (*TenonCompletion)(void *context, TenonStatus status, const char *message);

/* Returns at once. Unless it fails, one of the library's threads runs the model and then calls
 * `completion`, which must not wait for another such run. Keep the tensors, but not the arrays,
 * until then. Runs may end in any order. */
TenonStatus tenon_model_run_async(TenonModel *model, const TenonTensor *const *inputs,
                                  size_t input_count, TenonTensor *const *outputs,
                                  size_t output_count, TenonCompletion completion, void *context);

#ifdef __cplusplus
}
#endif

#endif
