/* What a device measured: counters, and spans of time on named tracks.
 *
 * The tools understand these counters, and pass on any others:
 *
 *   cycles, macs, dram_bytes
 *   busy.RESOURCE        The cycles for which an engine or a bus worked, averaged over the cores.
 *   stall.ENGINE.CAUSE   The cycles for which an engine waited, averaged likewise.
 *   limit.RESOURCE       The cycles of the launches whose time it decided.
 *   energy_pj            Energy in picojoules, and `energy_pj.PART` for each part's share.
 *   peak.MEMORY          The most bytes of a local memory that one core used.
 *   area_um2             The chip's area in square micrometres.
 *
 * The total of the last two is the largest of any launch, and that of all others is the sum.
 */
#ifndef TENON_ABI_PROFILE_H
#define TENON_ABI_PROFILE_H

#include <tenon/abi/base.h>

typedef struct TenonCounter {
  const char *name;
  uint64_t value;
} TenonCounter;

/* The spans of one track do not overlap. */
typedef struct TenonSpan {
  size_t struct_size;
  /* What the track belongs to, such as "core 3". */
  const char *group;
  const char *track;
  const char *name;
  /* From the start of the launch, by the device's own clock. */
  double start_ns;
  double duration_ns;
} TenonSpan;

typedef struct TenonLaunchRecord {
  size_t struct_size;
  /* That of its command. */
  const char *label;
  double duration_ns;
  const TenonCounter *counters;
  size_t counter_count;
  /* Only with TENON_OPEN_RECORD_SPANS. */
  const TenonSpan *spans;
  size_t span_count;
} TenonLaunchRecord;

typedef struct TenonProfileVisitor {
  void *context;
  void (*visit_total)(void *context, TenonCounter total);
  /* Only with TENON_OPEN_RECORD_LAUNCHES, and in the order in which they ran. */
  void (*visit_launch)(void *context, const TenonLaunchRecord *launch);
} TenonProfileVisitor;

#endif
