#include "tools/tenon/ChildProcess.h"

#include "hal/PluginCall.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon::cli {
namespace {

using Slot = hal::CallBoard::Slot;

constexpr int kPollMilliseconds = 100;

/// Both processes map it.
struct Shared {
  hal::CallBoard board;
  std::atomic<int32_t> crashedThread = 0;
  bool hasFinished = false;
};

struct Unmap {
  void operator()(Shared *shared) const { munmap(shared, sizeof(Shared)); }
};

Shared *sharedWithParent = nullptr;

void noteCrash(int signal) {
  int32_t none = 0;
  sharedWithParent->crashedThread.compare_exchange_strong(none, gettid());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

[[noreturn]] void becomeChild(Shared &shared, int pipe,
                              const std::function<int(const Parent &)> &work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sharedWithParent = &shared;
  for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    std::signal(fault, noteCrash);
  hal::showPluginCalls(shared.board);
  const Parent parent(pipe, shared.hasFinished);
  parent.finish(work(parent));
}

hal::Error blame(const Slot &slot, std::string_view deed) {
  return {fmt::format("plugin '{}' {} in {}", slot.plugin.data(), deed, slot.call.data()),
          TENON_ERROR_INTERNAL, slot.plugin.data()};
}

class Watcher {
public:
  Watcher(pid_t child, int pipe, const Shared &shared)
      : child_(child), pipe_(pipe), shared_(shared) {}
  Watcher(const Watcher &) = delete;
  Watcher &operator=(const Watcher &) = delete;
  ~Watcher() { close(pipe_); }

  hal::Result<int> watch(std::chrono::seconds patience,
                         const std::function<void(std::string_view)> &receive) {
    int status = 0;
    // A process that a plugin started may keep the pipe open, so its end is not the child's.
    while (waitpid(child_, &status, isPipeOpen_ ? WNOHANG : 0) == 0) {
      relay(kPollMilliseconds, receive);
      if (const Slot *stuck = findStuck(patience)) {
        kill(child_, SIGKILL);
        waitpid(child_, &status, 0);
        return tl::unexpected(
            blame(*stuck, fmt::format("hung for {} s (--patience allows more)", patience.count())));
      }
    }
    while (relay(0, receive))
      continue;
    if (shared_.hasFinished && WIFEXITED(status))
      return WEXITSTATUS(status);
    return tl::unexpected(explainDeath(status));
  }

private:
  /// Returns whether there was anything to read.
  bool relay(int milliseconds, const std::function<void(std::string_view)> &receive) {
    pollfd watched{.fd = pipe_, .events = POLLIN};
    if (poll(&watched, 1, milliseconds) <= 0)
      return false;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(pipe_, bytes.data(), bytes.size());
    isPipeOpen_ = count != 0;
    pending_.append(bytes.data(), std::max<ssize_t>(count, 0));
    for (size_t end = pending_.find('\n'); end != std::string::npos; end = pending_.find('\n')) {
      receive(std::string_view(pending_).substr(0, end));
      pending_.erase(0, end + 1);
    }
    return count > 0;
  }

  const Slot *findSlot(const std::function<bool(const Slot &)> &isWanted) const {
    const auto *found = std::ranges::find_if(
        shared_.board.slots, [&](const Slot &slot) { return slot.thread != 0 && isWanted(slot); });
    return found != shared_.board.slots.end() ? found : nullptr;
  }

  const Slot *findStuck(std::chrono::seconds patience) const {
    const auto limit = std::chrono::steady_clock::now() - patience;
    return findSlot([&](const Slot &slot) { return slot.since.load() < limit; });
  }

  hal::Error explainDeath(int status) const {
    const std::string deed = WIFSIGNALED(status)
                                 ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                                 : fmt::format("exited with status {}", WEXITSTATUS(status));
    const Slot *slot =
        findSlot([&](const Slot &each) { return each.thread == shared_.crashedThread; });
    // A thread of the plugin's own is in no call, but the host is then waiting for it in one.
    if (!slot && shared_.crashedThread != child_)
      slot = findSlot([](const Slot &) { return true; });
    return slot
               ? blame(*slot, deed)
               : hal::Error{
                     deed +
                         " outside any call to a plugin; one may have written out of bounds before",
                     TENON_ERROR_INTERNAL};
  }

  pid_t child_;
  int pipe_;
  const Shared &shared_;
  bool isPipeOpen_ = true;
  std::string pending_;
};

} // namespace

void Parent::send(std::string line) const {
  line += '\n';
  dprintf(pipe_, "%s", line.c_str());
}

void Parent::finish(int status) const {
  std::fflush(nullptr);
  hasFinished_ = true;
  _exit(status);
}

hal::Result<int> runInChild(const std::function<int(const Parent &)> &work,
                            std::chrono::seconds patience,
                            const std::function<void(std::string_view)> &receive) {
  const auto refuse = [] { return hal::fail("cannot start a process: {}", std::strerror(errno)); };
  void *memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return refuse();
  const std::unique_ptr<Shared, Unmap> shared(new (memory) Shared);
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0)
    return refuse();
  const auto [reading, writing] = pipe;

  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0)
    becomeChild(*shared, writing, work);
  Watcher watcher(child, reading, *shared);
  hal::Result<int> outcome = child < 0 ? hal::Result<int>(refuse()) : 0;
  close(writing);
  return outcome ? watcher.watch(patience, receive) : outcome;
}

} // namespace tenon::cli
