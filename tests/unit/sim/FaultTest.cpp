#include "tests/unit/sim/Fixture.h"

#include <random>
#include <set>

namespace tenon::sim::test {
namespace {

/// Binding 0 is an input and binding 1 an output, of 64 bytes each.
Report runOnBuffers(const std::string &assembly, const Options &options = {}) {
  std::vector<int8_t> source(64), result(64);
  return run(assembly, {input(source), output(result)}, datacenter(), options);
}

/// With values, and in a run for timing alone.
void expectFault(const std::string &assembly, const std::string &message) {
  for (bool values : {true, false})
    EXPECT_THAT([&] { runOnBuffers(assembly, {.computesValues = values, .threads = 2}); },
                failsWith(message));
}

std::string load(size_t bytes, std::string_view to = "vector_buffer(0)") {
  return copy("in", "dram.0(0)", to, bytes);
}

std::string store(size_t bytes, std::string_view to = "dram.1(0)") {
  return copy("out", "vector_buffer(0)", to, bytes);
}

TEST(Fault, OutOfBounds) {
  expectFault(copy("in", "dram.0(1)", "l1(0)", 64),
              "core 0, instruction 0 (copy): out of bounds: an operand at byte 1 spans [0, 64) "
              "from there, and binding 0 has 64 bytes");
  expectFault("copy in, [4], int8 l1(0)[1], int8 dram.0(2)[-1]", "at byte 2 spans [-3, 1)");
  expectFault(copy("in", "dram.0(0x7fffffffffffffff)", "l1(0)", 4), "out of bounds");
  expectFault("scalar add, r1, 0, 16\ncopy in, [1], fp32 l1(0)[1], fp32 dram.0(0, r1)[1]",
              "an operand at byte 64");
  expectFault(fill(262145), "vector_buffer has 262144 bytes");
  expectFault(copy("in", "dram.2(0)", "l1(0)", 4), "there is no binding 2: the launch has 2");
  expectFault("pad in, [8], int8 l1(0)[1], int8 dram.0(-2)[1], [1:8], 0", "at byte -1");
  expectFault("gather in, [1], int8 l1(0)[1], int8 dram.0(0)[1], int32 l1(4)[1], 1, 0, 65",
              "spans [0, 65)");
  expectFault(store(4, "dram.0(0)"), "binding 0 is read-only");
}

TEST(Fault, IndexOutsideItsTable) {
  auto lookUp = [](int index) {
    runOnBuffers(fmt::format("fill [1], int32 vector_buffer(0)[1], {}\n", index) +
                 order("vector", "in") +
                 "gather in, [2], int8 l1(0)[1], int8 dram.0(8)[1], int32 vector_buffer(0)[0], 2, "
                 "8, 16");
  };
  lookUp(7);
  EXPECT_THAT([&] { lookUp(8); }, failsWith("(gather): out of bounds: the index 8 leads outside"));
  EXPECT_THAT([&] { lookUp(-1); }, failsWith("the index -1 leads outside its table of 16 bytes"));
}

TEST(Fault, Misaligned) {
  expectFault("fill [1], fp32 vector_buffer(2)[1], 0",
              "misaligned: byte 2 of vector_buffer is not a multiple of 4");
  expectFault("matmul fp32, 1, 1, 1, accumulator(0), lhs(16), rhs(0), set",
              "misaligned: byte 16 of lhs is not a multiple of 32");
}

TEST(Fault, ScalarUnit) {
  expectFault("scalar rem, r1, 1, r2", "division by zero");
  EXPECT_THAT([] { run("loop r1, 0:0x1000000000000000\nend"); },
              failsWith("the launch runs more than"));
}

TEST(Fault, Deadlock) {
  expectFault(order("in", "out") + "wait in, out, 0",
              "instruction 2 (wait): deadlock: engine 'out' waits for event 0 from 'in', which has "
              "finished");
  expectFault("wait out, in, 2\n" + order("in", "out") + "signal out, in, 2",
              "engine 'in' waits for event 2 from 'out', which is held at instruction 2 (wait)");
}

TEST(Fault, WritesNothing) {
  std::vector<int8_t> data(4, 7);
  std::string code = fill(4) + order("vector", "out") + store(4, "dram.0(0)") + fill(4);
  EXPECT_THAT([&] { run(code, {output(data)}); }, failsWith("race"));
  EXPECT_THAT(data, testing::Each(7));
}

TEST(Checker, FindsEachKindOfRace) {
  expectFault(load(8) + fill(8),
              "core 0: race: instruction 0 (copy) on 'in' writes vector_buffer where instruction 1 "
              "(fill) on 'vector' writes vector_buffer, and no wait orders them");
  expectFault(fill(8) + store(8), "instruction 1 (copy) on 'out' reads vector_buffer where");
  expectFault(load(8) + order("in", "out") + store(8) + load(1, "vector_buffer(7)"),
              "instruction 3 (copy) on 'out' reads vector_buffer");
}

TEST(Checker, FindsARaceThatTimingHides) {
  std::string late = fill(8) + "loop r1, 0:10000\nend\n" + store(8);
  expectFault(late, "race");
  std::vector<int8_t> result(8, 7);
  run(late, {{}, output(result)}, datacenter(), {.checks = false});
  EXPECT_THAT(result, testing::Each(0));
}

TEST(Checker, FollowsOrderThroughOtherEngines) {
  runOnBuffers(load(8) + order("in", "matrix") + order("matrix", "out") + store(8));
  expectFault(fill(8) + order("matrix", "out") + order("vector", "matrix") + store(8), "race");
}

TEST(Checker, PairsEachWaitWithItsOwnSignal) {
  std::string twice = "signal vector, out, 0\n" + fill(8) + order("vector", "out");
  expectFault(twice + store(8), "race");
  runOnBuffers(twice + "wait vector, out, 0\n" + store(8));
}

TEST(Checker, FindsRacesBetweenCores) {
  auto stores = [](int distance) {
    return fmt::format("cores 3\ncore_id r1\nscalar mul, r1, r1, {}\n", distance) + fill(8) +
           order("vector", "out") + store(8, "dram.1(0, r1)");
  };
  runOnBuffers(stores(8));
  expectFault(stores(7), "race between cores: on core 1, instruction 5 (copy) on 'out' writes "
                         "binding 1 where on core 0, instruction 5 (copy) on 'out' writes");
}

TEST(Checker, SeesThroughBindingsThatOverlap) {
  std::vector<int8_t> data(16);
  auto inPlace = [&](int shift) {
    run(fmt::format("cores 2\ncore_id r1\nscalar mul, r1, r1, 8\nscalar sub, r2, r1, {}\n"
                    "scalar max, r2, r2, 0\n",
                    shift) +
            copy("in", "dram.0(0, r2)", "vector_buffer(0)", 8) + order("in", "out") +
            store(8, "dram.1(0, r1)"),
        {input(data), output(data)});
  };
  inPlace(0);
  run(copy("in", "dram.1(0)", "l1(0)", 16), {input(data), output(data)});
  EXPECT_THAT([&] { inPlace(1); }, failsWith("on core 1, instruction 4 (copy) on 'in' reads"));
}

TEST(Checker, FindsUnwrittenReads) {
  expectFault(fill(7) + order("vector", "out") + store(8),
              "core 0: unwritten read: instruction 3 (copy) on 'out' reads vector_buffer");
  expectFault(copy("in", "dram.1(0)", "l1(0)", 1), "on 'in' reads binding 1, some bytes of which");
  runOnBuffers(fill(1) + order("vector", "out") + store(1) + order("out", "in") +
               copy("in", "dram.1(0)", "l1(0)", 1));

  std::string operands = load(4, "l1(0)") + order("in", "local") +
                         copy("local", "l1(0)", "lhs(0)", 4) + copy("local", "l1(0)", "rhs(0)", 4) +
                         order("local", "matrix");
  std::string product = "matmul fp32, 1, 1, 1, accumulator(0), lhs(0), rhs(0), ";
  runOnBuffers(operands + product + "set");
  expectFault(operands + product + "add", "(matmul) on 'matrix' reads accumulator");
}

/// A random strided array of bytes in the vector buffer, and the set of them.
struct RandomView {
  explicit RandomView(std::mt19937 &random) {
    auto draw = [&](int least, int most) { return least + int(random() % (most - least + 1)); };
    int rows = draw(1, 4), columns = draw(1, 70), first = draw(210, 300);
    int rowStride = draw(1, 70) * (draw(0, 1) ? 1 : -1), columnStride = draw(1, 3);
    extents = fmt::format("[{}, {}]", rows, columns);
    view = fmt::format("int8 vector_buffer({})[{}, {}]", first, rowStride, columnStride);
    for (int element = 0; element < rows * columns; ++element)
      bytes.insert(first + element / columns * rowStride + element % columns * columnStride);
  }

  std::string extents;
  std::string view;
  std::set<int> bytes;
};

TEST(Checker, IsExactForStridedAccesses) {
  std::vector<int8_t> source(1), result(280);
  auto faults = [&](const std::string &code) {
    return testing::Value([&] { run(code, {input(source), output(result)}); },
                          testing::Throws<Error>());
  };
  std::array<int, 2> overlapping{}, covered{};
  for (int trial = 0; trial < 2000; ++trial) {
    std::mt19937 random(trial);
    RandomView a(random), b(random);
    std::string first = fmt::format("fill {}, {}, 0\n", a.extents, a.view);
    bool overlaps = std::ranges::any_of(b.bytes, [&](int byte) { return a.bytes.contains(byte); });
    std::string write = fmt::format("copy in, {}, {}, int8 dram.0(0)[0]", b.extents, b.view);
    ASSERT_EQ(faults(first + write), overlaps) << first << write;
    ++overlapping[overlaps];

    bool covers = std::ranges::includes(a.bytes, b.bytes);
    std::string read = fmt::format("copy out, {}, int8 dram.1(0)[70, 1], {}", b.extents, b.view);
    ASSERT_EQ(faults(first + order("vector", "out") + read), !covers) << first << read;
    ++covered[covers];
  }
  EXPECT_THAT(overlapping, testing::Each(testing::Gt(10)));
  EXPECT_THAT(covered, testing::Each(testing::Gt(10)));
}

} // namespace
} // namespace tenon::sim::test
