/* The HAL driver: devices, memory, executables, and queues ordered by timeline semaphores.
 *
 * Every function may be called from any thread. The host releases an object only after the
 * submissions that use it have finished, and closes a device only after releasing its objects.
 */
#ifndef TENON_ABI_DRIVER_H
#define TENON_ABI_DRIVER_H

#include <tenon/abi/machine.h>
#include <tenon/abi/profile.h>

typedef struct TenonDevice TenonDevice;
typedef struct TenonBuffer TenonBuffer;
typedef struct TenonExecutable TenonExecutable;
typedef struct TenonCommandList TenonCommandList;
typedef struct TenonSemaphore TenonSemaphore;

enum {
  /* Launches take the same time and count the same, but may leave any values in their outputs. */
  TENON_OPEN_TIMING_ONLY = 1 << 0,
  /* Turns off the checks of running kernels that the device can safely do without. */
  TENON_OPEN_UNCHECKED = 1 << 1,
  /* The profile has a record of each launch. */
  TENON_OPEN_RECORD_LAUNCHES = 1 << 2,
  /* Those records have spans. */
  TENON_OPEN_RECORD_SPANS = 1 << 3
};

/* Keeps bytes between processes, such as what a device's own compiler made. An entry may vanish at
 * any time, but is never damaged. All drivers share the keys, which may be any bytes. */
typedef struct TenonCache {
  size_t struct_size;
  /* Writes nothing if there is no such entry. */
  void (*load)(const void *key, size_t key_size, const TenonSink *value);
  void (*store)(const void *key, size_t key_size, const void *value, size_t value_size);
} TenonCache;

typedef struct TenonDeviceOptions {
  size_t struct_size;
  const TenonExtension *extensions;
  /* How many host threads the device may keep busy; 0 lets it choose. */
  uint32_t threads;
  /* Only those that the driver has in its `open_flags`. */
  uint32_t flags;
  /* Null if the host has none. It lasts as long as the process. */
  const TenonCache *cache;
} TenonDeviceOptions;

typedef struct TenonBufferRange {
  TenonBuffer *buffer;
  uint64_t offset;
  uint64_t size;
} TenonBufferRange;

typedef uint32_t TenonCommandKind;
enum {
  /* Runs `executable` on `ranges`, in the order of the kernel's arguments, and on `scalars`. */
  TENON_COMMAND_LAUNCH = 0,
  /* Copies ranges[0] to ranges[1]. */
  TENON_COMMAND_COPY = 1,
  /* Copy between `host` and ranges[0], each time that the list runs. */
  TENON_COMMAND_UPLOAD = 2,
  TENON_COMMAND_DOWNLOAD = 3
};

typedef struct TenonCommand {
  size_t struct_size;
  TenonCommandKind kind;
  TenonExecutable *executable;
  const TenonBufferRange *ranges;
  size_t range_count;
  /* A launch only reads its first `input_count` ranges, and writes the others. */
  size_t input_count;
  const int64_t *scalars;
  size_t scalar_count;
  /* Stays valid as long as the command list. */
  void *host;
  /* Optional. What the command does for the user, such as the model's node. A launch's failure and
   * its record carry it. */
  const char *label;
} TenonCommand;

typedef struct TenonTimepoint {
  TenonSemaphore *semaphore;
  uint64_t value;
} TenonTimepoint;

enum {
  /* The caller waits for this work next, so the driver may run it before it returns. */
  TENON_SUBMIT_MAY_BLOCK = 1 << 0
};

/* Runs `commands` once every wait is reached, then sets the signals. If a wait or a command fails,
 * the signals fail with its status and message. A lost device fails every pending semaphore. */
typedef struct TenonSubmission {
  size_t struct_size;
  /* Submissions to one queue start in order. Every device has queue 0. */
  uint32_t queue;
  uint32_t flags;
  TenonCommandList *commands;
  const TenonTimepoint *waits;
  size_t wait_count;
  const TenonTimepoint *signals;
  size_t signal_count;
} TenonSubmission;

#define TENON_WAIT_FOREVER UINT64_MAX

typedef struct TenonDriverTable {
  size_t struct_size;

  /* Writes the stable id of the device that runs code compiled for `machine`, or fails with
   * TENON_ERROR_UNAVAILABLE and the reason why none here does. */
  TenonStatus (*probe)(const TenonMachine *machine, const TenonSink *id, const TenonSink *error);
  TenonStatus (*open_device)(const TenonMachine *machine, const TenonDeviceOptions *options,
                             TenonDevice **device, const TenonSink *error);
  void (*close_device)(TenonDevice *device);

  /* `memory` indexes the machine's memories. The contents start undefined. */
  TenonStatus (*allocate_buffer)(TenonDevice *device, uint32_t memory, uint64_t size,
                                 TenonBuffer **buffer, const TenonSink *error);
  void (*release_buffer)(TenonDevice *device, TenonBuffer *buffer);

  /* The driver decides here whether it can run a stored executable. */
  TenonStatus (*load_executable)(TenonDevice *device, const void *binary, size_t size,
                                 TenonExecutable **executable, const TenonSink *error);
  void (*release_executable)(TenonDevice *device, TenonExecutable *executable);

  /* A list is recorded once and submitted many times. Its commands take effect in order. */
  TenonStatus (*record_commands)(TenonDevice *device, const TenonCommand *commands, size_t count,
                                 TenonCommandList **list, const TenonSink *error);
  void (*release_commands)(TenonDevice *device, TenonCommandList *list);
  TenonStatus (*submit)(TenonDevice *device, const TenonSubmission *submission,
                        const TenonSink *error);

  /* A semaphore's value starts at 0 and only grows. Once failed, it stays failed. */
  TenonStatus (*create_semaphore)(TenonDevice *device, TenonSemaphore **semaphore,
                                  const TenonSink *error);
  void (*release_semaphore)(TenonDevice *device, TenonSemaphore *semaphore);
  TenonStatus (*signal_semaphore)(TenonDevice *device, TenonTimepoint point,
                                  const TenonSink *error);
  /* `deadline_ns` is a time on CLOCK_MONOTONIC, or TENON_WAIT_FOREVER; 0 polls. */
  TenonStatus (*wait_semaphore)(TenonDevice *device, TenonTimepoint point, uint64_t deadline_ns,
                                const TenonSink *error);

  /* Required with TENON_MEMORY_IMPORT. `host` outlives the buffer, and is read-only unless a
   * command writes the buffer. */
  TenonStatus (*import_buffer)(TenonDevice *device, uint32_t memory, void *host, uint64_t size,
                               TenonBuffer **buffer, const TenonSink *error);
  /* Required with TENON_MEMORY_HOST_VISIBLE. The mapping lasts as long as the buffer. */
  TenonStatus (*map_buffer)(TenonDevice *device, TenonBuffer *buffer, void **host,
                            const TenonSink *error);
  /* Required for memory that is visible but not coherent: after the host writes, and before it
   * reads. */
  TenonStatus (*flush_range)(TenonDevice *device, TenonBufferRange range, const TenonSink *error);
  TenonStatus (*invalidate_range)(TenonDevice *device, TenonBufferRange range,
                                  const TenonSink *error);

  /* Optional. Visits, and forgets, what the device measured since the last call. */
  TenonStatus (*take_profile)(TenonDevice *device, const TenonProfileVisitor *visitor,
                              const TenonSink *error);
  /* The TENON_OPEN flags that the driver honors. */
  uint32_t open_flags;
} TenonDriverTable;

#endif
