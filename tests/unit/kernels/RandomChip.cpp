#include "tests/unit/kernels/RandomChip.h"

#include "tests/unit/kernels/Dice.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>

#include <set>
#include <vector>

namespace tenon::test {
namespace {

constexpr int64_t kDram = -1;

std::string inQuotes(llvm::StringRef text) {
  return '"' + text.str() + '"';
}

std::string memoryName(int64_t memory) {
  return inQuotes(memory == kDram ? "dram" : "local" + std::to_string(memory));
}

class ChipWriter : Dice {
public:
  explicit ChipWriter(uint32_t seed) : Dice(seed), memoryCount_(between(1, 5)) {}

  std::string write() && {
    set("name", inQuotes("random"));
    choose("cores", {1, 1, 2, 3, 8});
    choose("clock_mhz", {400, 1000});
    choose("launch_cycles", {0, 100, 100000});
    choose("events", {1, 2, 4});
    writeMemories();

    const int64_t vector = anyMemory();
    writeMatrix(vector);
    open("[vector]");
    set("memory", memoryName(vector));
    choose(chance(2) ? "lanes" : "bytes_per_cycle", {4, 16, 64});
    choose("slow_factor", {1, 4});
    set("floats", "true");
    connect(kDram, vector);
    connect(vector, kDram);
    writeDmas();
    return std::move(text_);
  }

private:
  void open(const std::string &table) { text_ += table + "\n"; }
  void set(const std::string &key, const std::string &value) {
    text_ += key + " = " + value + "\n";
  }
  void choose(const std::string &key, llvm::ArrayRef<int64_t> values) {
    set(key, std::to_string(pick(values)));
  }

  int64_t anyMemory() { return between(0, memoryCount_ - 1); }

  void writeMemories() {
    open("[dram]");
    choose("bytes", {1 << 28});
    choose("bytes_per_cycle", {8, 100});
    choose("core_bytes_per_cycle", {8, 32});
    choose("burst_bytes", {1, 16, 64});
    choose("latency_cycles", {0, 30, 200});
    for (const int64_t memory : llvm::seq(memoryCount_)) {
      open("[[scratchpad]]");
      set("name", memoryName(memory));
      choose("bytes", {1024, 1536, 4096, 16384, 65536});
      choose("alignment", {4, 16, 32});
    }
  }

  void writeMatrix(int64_t vector) {
    open("[matrix]");
    for (const char *operand : {"lhs", "rhs"}) {
      const int64_t memory = anyMemory();
      set(operand, memoryName(memory));
      connect(kDram, memory);
    }
    const int64_t accumulator = anyMemory();
    set("accumulator", memoryName(accumulator));
    connect(accumulator, vector);
    set("dataflow",
        inQuotes(pick<const char *>({"block", "weight_stationary", "output_stationary"})));
    choose("rows", {2, 4, 7, 16});
    choose("columns", {3, 8, 16});
    set("overlap", chance(2) ? "true" : "false");
    choose("fill_cycles", {0, 10});
    open("[matrix.rate]");
    choose("int8", {1, 4});
    const auto lacking = pick<llvm::StringRef>({"", "fp16", "bf16", "fp32"});
    for (const char *type : {"fp16", "bf16", "fp32"})
      if (type != lacking)
        set(type, pick<const char *>({"0.25", "1", "2"}));
  }

  /// Adds a route, or two that meet in a third memory.
  void connect(int64_t from, int64_t to) {
    const int64_t between = chance(2) ? anyMemory() : to;
    if (from != between)
      routes_.insert({from, between});
    if (between != to)
      routes_.insert({between, to});
  }

  void writeDmas() {
    std::vector<std::vector<std::string>> engines(between(1, 4));
    for (auto [from, to] : routes_)
      engines[between(0, std::ssize(engines) - 1)].push_back("{ from = " + memoryName(from) +
                                                             ", to = " + memoryName(to) + " }");
    for (auto [index, routes] : llvm::enumerate(engines)) {
      if (routes.empty())
        continue;
      open("[[dma]]");
      set("name", inQuotes("dma" + std::to_string(index)));
      choose("setup_cycles", {0, 8});
      choose("bytes_per_cycle", {8, 64});
      set("routes", "[" + llvm::join(routes, ", ") + "]");
    }
  }

  int64_t memoryCount_;
  std::set<std::pair<int64_t, int64_t>> routes_;
  std::string text_;
};

} // namespace

std::string generateRandomChip(uint32_t seed) {
  return ChipWriter(seed).write();
}

} // namespace tenon::test
