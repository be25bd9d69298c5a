#include "tools/tenon/conformance/Check.h"

#include <map>
#include <thread>

namespace tenon::cli::conformance {
namespace {

using namespace std::chrono_literals;
using hal::Buffer;
using hal::Command;
using hal::CommandList;
using hal::Semaphore;
using Clock = std::chrono::steady_clock;
using Bytes = std::vector<std::byte>;

/// Two of these differ wherever they are cut.
Bytes pattern(size_t size, size_t first) {
  Bytes bytes(size);
  for (size_t index = 0; index < size; ++index)
    bytes[index] = static_cast<std::byte>((first + index) % 251);
  return bytes;
}

template <typename T>
bool failsWith(const hal::Result<T> &result, TenonStatus status) {
  return !result && result.error().status == status;
}

class Contract {
public:
  explicit Contract(Examiner &examiner)
      : examiner_(examiner), device_(must(hal::Device::open(examiner.target()))) {}

  void hasStableId() {
    const std::string id = must(device_.target().probe());
    require(!id.empty() && id == must(device_.target().probe()),
            "probe gave an empty id, or two ids");
  }

  void copiesAtAnyOffset() {
    for (const uint64_t size : {1, 100, 4099, 65537}) {
      const Buffer first = allocate(size + 4);
      const Buffer second = allocate(size + 900);
      const Bytes source = pattern(size + 1, 1);
      Bytes result(size);
      execute({Command::upload(source.data(), first.range(3, size + 1)),
               Command::copy(first.range(4, size), second.range(900, size)),
               Command::copy(first.range(0, 0), second.range(size + 900, 0)),
               Command::download(second.range(900, size), result.data())});
      require(result == pattern(size, 2),
              fmt::format("{} bytes changed on their way up, from offset 4 to offset 900, and down",
                          size));
    }
  }

  void uploadsWhatItDownloaded() {
    const Buffer buffer = allocate(32);
    const Bytes source = pattern(16, 1);
    Bytes between(16);
    Bytes result(16);
    execute({Command::upload(source.data(), buffer.range(0, 16)),
             Command::download(buffer.range(0, 16), between.data()),
             Command::upload(between.data(), buffer.range(16, 16)),
             Command::download(buffer.range(16, 16), result.data())});
    require(result == source,
            "an upload missed what an earlier command of its list had downloaded");
  }

  void readsHostOnEveryReplay() {
    const Buffer buffer = allocate(16);
    Bytes source(16);
    const CommandList list = record({Command::upload(source.data(), buffer.range(0, 16))});
    const Semaphore done = must(device_.createSemaphore());
    for (const uint64_t round : {1, 2}) {
      std::ranges::copy(pattern(16, round), source.begin());
      submit(list, {}, done.at(round));
      must(done.wait(round));
      require(download(buffer, 16) == source, "a list that ran again uploaded stale bytes");
    }
  }

  void keepsBuffersApart() {
    const auto contentsOf = [](size_t name) { return pattern(1 + name * 37 % 600, name); };
    std::map<size_t, Buffer> buffers;
    for (size_t name = 0; name < 60; ++name) {
      const Bytes contents = contentsOf(name);
      const Buffer &buffer = buffers.emplace(name, allocate(contents.size())).first->second;
      execute({Command::upload(contents.data(), buffer.range(0, contents.size()))});
      buffers.erase(name * 7 % (name + 1));
    }
    for (const auto &[name, buffer] : buffers)
      require(download(buffer, contentsOf(name).size()) == contentsOf(name),
              "a buffer changed as others came and went");
  }

  void mapsVisibleMemory() {
    if (!device_.memory().hasFlags(TENON_MEMORY_HOST_VISIBLE))
      return;
    const Buffer buffer = allocate(32);
    std::byte *host = must(buffer.map());
    require(reinterpret_cast<uintptr_t>(host) % device_.memory().alignment == 0,
            "a mapping is not aligned");
    std::ranges::copy(pattern(16, 7), host);
    must(buffer.flush(0, 16));
    execute({Command::copy(buffer.range(0, 16), buffer.range(16, 16))});
    must(buffer.invalidate(16, 16));
    require(Bytes(host + 16, host + 32) == pattern(16, 7),
            "the host and a copy saw different bytes");
  }

  void importsHostMemory() {
    alignas(4096) std::array<std::byte, 32> memory{};
    for (const std::span host : {std::span(memory).subspan(0), std::span(memory).subspan(1)}) {
      if (!device_.canImport(host.data()))
        continue;
      const Buffer buffer = must(device_.import(host));
      std::ranges::copy(pattern(16, host.size()), host.begin());
      require(download(buffer, 16) == pattern(16, host.size()),
              "an imported buffer is not the host's memory");
    }
  }

  void survivesExhaustion() {
    for (const uint64_t size : {device_.memory().size + 1, UINT64_MAX})
      require(failsWith(device_.allocate(size), TENON_ERROR_OUT_OF_MEMORY),
              fmt::format("allocating {} bytes did not fail with TENON_ERROR_OUT_OF_MEMORY", size));
    copiesAtAnyOffset();
  }

  void refusesBadArguments() {
    require(!device_.load({}) && !device_.load(pattern(500, 0)),
            "it loaded arbitrary bytes as an executable");
    const Buffer buffer = allocate(16);
    for (const uint64_t offset : {uint64_t{9}, UINT64_MAX}) {
      const Command copy = Command::copy(buffer.range(0, 8), buffer.range(offset, 8));
      require(failsWith(device_.record({&copy, 1}), TENON_ERROR_INVALID_ARGUMENT),
              "a copy past a buffer's end did not fail with TENON_ERROR_INVALID_ARGUMENT");
    }
  }

  void semaphoresOnlyGrow() {
    const Semaphore semaphore = must(device_.createSemaphore());
    must(semaphore.wait(0));
    must(semaphore.signal(5));
    must(semaphore.wait(3, Clock::time_point()));
    require(failsWith(semaphore.signal(4), TENON_ERROR_INVALID_ARGUMENT),
            "a semaphore at 5 could be set to 4");
    must(semaphore.wait(5));
  }

  void waitsEndAtTheirDeadlines() {
    const Semaphore semaphore = must(device_.createSemaphore());
    for (const Clock::time_point deadline : {Clock::time_point(), Clock::now() + 2ms}) {
      require(failsWith(semaphore.wait(1, deadline), TENON_ERROR_DEADLINE_EXCEEDED),
              "a wait for a value that never came did not fail with TENON_ERROR_DEADLINE_EXCEEDED");
      require(Clock::now() >= deadline, "a wait ended before its deadline");
    }
    const std::jthread signaller([&] { must(semaphore.signal(1)); });
    must(semaphore.wait(1, Clock::time_point::max()));
  }

  void workKeepsItsOrder() {
    const Buffer buffer = allocate(8);
    const Bytes source = pattern(8, 1);
    Bytes result(8);
    const CommandList up = record({Command::upload(source.data(), buffer.range(0, 8))});
    const CommandList down = record({Command::download(buffer.range(0, 8), result.data())});
    const Semaphore gate = must(device_.createSemaphore());
    const Semaphore done = must(device_.createSemaphore());

    submit(up, {gate.at(2)}, done.at(1));
    submit(down, {done.at(1)}, done.at(2));
    must(gate.signal(1));
    require(failsWith(done.wait(1, Clock::now() + 100ms), TENON_ERROR_DEADLINE_EXCEEDED),
            "a submission finished before the semaphore that it waits for was reached");
    must(gate.signal(2));
    must(done.wait(2));
    require(result == source, "a download overtook the upload that it waits for");
  }

  void servesThreads() {
    const auto roundTrips = [this](bool mayBlock) {
      const Buffer buffer = allocate(64);
      const Semaphore done = must(device_.createSemaphore());
      Bytes source(64);
      Bytes result(64);
      const CommandList list = record({Command::upload(source.data(), buffer.range(0, 64)),
                                       Command::download(buffer.range(0, 64), result.data())});
      for (uint64_t round = 1; round <= 100; ++round) {
        std::ranges::copy(pattern(64, round), source.begin());
        submit(list, {}, done.at(round), mayBlock);
        must(done.wait(round));
        require(result == source, "with four threads, one got back other bytes than it sent");
      }
    };
    const std::array threads{std::jthread(roundTrips, true), std::jthread(roundTrips, true),
                             std::jthread(roundTrips, false), std::jthread(roundTrips, false)};
  }

private:
  template <typename T>
  T must(hal::Result<T> result) const {
    return examiner_.must(std::move(result));
  }
  void require(bool holds, const std::string &complaint) const {
    examiner_.require(holds, complaint);
  }

  Buffer allocate(uint64_t size) const { return must(device_.allocate(size)); }
  CommandList record(const std::vector<Command> &commands) const {
    return must(device_.record(commands));
  }
  void execute(const std::vector<Command> &commands) const { must(device_.execute(commands)); }

  void submit(const CommandList &list, const std::vector<TenonTimepoint> &waits,
              TenonTimepoint signal, bool mayBlock = false) const {
    must(device_.submit(list, {waits, {&signal, 1}, mayBlock}));
  }

  Bytes download(const Buffer &buffer, size_t size) const {
    Bytes bytes(size);
    execute({Command::download(buffer.range(0, size), bytes.data())});
    return bytes;
  }

  Examiner &examiner_;
  hal::Device device_;
};

Check checkOf(const std::string &name, void (Contract::*clause)()) {
  return {"driver/" + name, [clause](Examiner &examiner) -> Exemption {
            if (const hal::Result<std::string> device = examiner.target().probe(); !device)
              return device.error().message;
            (Contract(examiner).*clause)();
            return std::nullopt;
          }};
}

} // namespace

std::vector<Check> driverChecks() {
  return {checkOf("id", &Contract::hasStableId),
          checkOf("copies/offsets", &Contract::copiesAtAnyOffset),
          checkOf("copies/through-the-host", &Contract::uploadsWhatItDownloaded),
          checkOf("copies/replayed", &Contract::readsHostOnEveryReplay),
          checkOf("memory/apart", &Contract::keepsBuffersApart),
          checkOf("memory/mapped", &Contract::mapsVisibleMemory),
          checkOf("memory/imported", &Contract::importsHostMemory),
          checkOf("memory/exhausted", &Contract::survivesExhaustion),
          checkOf("bad-arguments", &Contract::refusesBadArguments),
          checkOf("semaphores/values", &Contract::semaphoresOnlyGrow),
          checkOf("semaphores/deadlines", &Contract::waitsEndAtTheirDeadlines),
          checkOf("ordering", &Contract::workKeepsItsOrder),
          checkOf("threads", &Contract::servesThreads)};
}

} // namespace tenon::cli::conformance
