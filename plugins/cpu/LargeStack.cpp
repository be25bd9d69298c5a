#include "LargeStack.h"

#include <cstdint>
#include <memory>
#include <pthread.h>
#include <ucontext.h>

namespace tenon::cpu {
namespace {

/// The core gives a kernel at most 1 MiB of local tensors and half as much for a panel.
constexpr size_t kNeededBytes = 2 << 20;

struct Bounds {
  void *lowest = nullptr;
  size_t size = 0;
};

/// Empty if the system does not say.
Bounds boundsOfOwnStack() {
  Bounds bounds;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size);
    pthread_attr_destroy(&attributes);
  }
  return bounds;
}

/// A fiber runs outside its thread's stack, and so has an unknown amount.
bool hasRoom() {
  thread_local const Bounds own = boundsOfOwnStack();
  const uintptr_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                         reinterpret_cast<uintptr_t>(own.lowest);
  return left >= kNeededBytes && left <= own.size;
}

struct SpareStack {
  std::unique_ptr<char[]> bytes = std::make_unique_for_overwrite<char[]>(kNeededBytes);
  // A context's function takes no pointers.
  void (*work)(void *) = nullptr;
  void *argument = nullptr;
};

SpareStack &spareStack() {
  thread_local SpareStack stack;
  return stack;
}

} // namespace

void runOnLargeStack(void (*work)(void *), void *argument) {
  if (hasRoom())
    return work(argument);
  SpareStack &spare = spareStack();
  spare.work = work;
  spare.argument = argument;
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack.ss_sp = spare.bytes.get();
  callee.uc_stack.ss_size = kNeededBytes;
  callee.uc_link = &caller;
  makecontext(&callee, [] { spareStack().work(spareStack().argument); }, 0);
  swapcontext(&caller, &callee);
}

} // namespace tenon::cpu
