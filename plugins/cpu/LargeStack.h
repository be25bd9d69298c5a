// Kernels keep their local tensors and staged panels on the stack, which a thread may have little
// of.
#pragma once

namespace tenon::cpu {

/// Calls `work(argument)` on this thread, with room for any kernel: on the thread's own stack if
/// that has it, and else on a spare one. `work` must neither throw nor call this again.
void runOnLargeStack(void (*work)(void *), void *argument);

template <typename Work>
void runOnLargeStack(Work work) {
  runOnLargeStack([](void *own) { (*static_cast<Work *>(own))(); }, &work);
}

} // namespace tenon::cpu
