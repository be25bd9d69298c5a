// Programs as text and as bytes, and what is refused before one runs.

#include "tests/unit/sim/Fixture.h"

#include <set>

namespace tenon::sim::test {
namespace {

constexpr std::string_view kEveryInstruction = R"(cores 3
core_id r1  # 0
scalar mul, r255, r1 + -2, -9223372036854775808  # 1
loop r2, r1:4  # 2
  if_equal r2, 0  # 3
    copy in, [2, 1, 3], fp16 l1(64)[3, 0, 1], fp16 dram.7(-4, r2)[-1]  # 4
  else  # 5
    pad in, [2, 3], int8 l1(0)[3, 1], int8 dram.0(0)[8, 1], [r1:r2 + 1, 0:3], 128  # 6
  end  # 7
  gather in, [2, 3], fp32 l1(0)[3, 1], fp32 dram.0(0)[1], int64 lhs(0)[1, 0], 3, 0, 48  # 8
end  # 9
matmul bf16, 1, 2, 3, accumulator(0), lhs(32, r1), rhs(0), add  # 10
fill [1, 2], bool vector_buffer(0)[1], 1  # 11
map neg, [2], fp16 vector_buffer(0)[1], fp32 vector_buffer(8)[0]  # 12
reduce max, [1], int32 vector_buffer(0)[0], [2, 2, 2, 2, 2], int8 vector_buffer(4)[1]  # 13
signal vector, out, 3  # 14
wait vector, out, 3  # 15
)";

Program everyInstruction() {
  return assemble(kEveryInstruction, "test.s", datacenter());
}

TEST(Assembly, SurvivesTheRoundTripThroughBytes) {
  Code code = decode(encode(everyInstruction().code()));
  std::set<size_t> opcodes;
  for (const Instruction &instruction : code.instructions)
    opcodes.insert(instruction.index());
  EXPECT_EQ(opcodes.size(), kMnemonics.size());

  std::string expected(kEveryInstruction);
  expected.replace(expected.find("[1, 2]"), 6, "[2]");
  EXPECT_EQ(disassemble(Program(code, datacenter())), expected);
}

TEST(Assembly, GivesBackTheBytesOfAnyValidBinary) {
  const std::vector<std::byte> binary = encode(everyInstruction().code());
  size_t valid = 0;
  for (size_t bit = 0; bit < 8 * binary.size(); bit += 3) {
    std::vector<std::byte> changed = binary;
    changed[bit / 8] ^= std::byte{1} << (bit % 8);
    std::string text;
    try {
      text = disassemble(Program(decode(changed), datacenter()));
    } catch (const Error &) {
      continue;
    }
    ++valid;
    ASSERT_EQ(encode(assemble(text, "test.s", datacenter()).code()), changed) << text;
  }
  EXPECT_GT(valid, 1000);
}

TEST(Assembly, ReadsAFileSavedOnWindows) {
  Program program =
      assemble("\xEF\xBB\xBF# A comment\r\n\r\n\tscalar add,r1,0x10,r2", "", datacenter());
  EXPECT_EQ(disassemble(program), "cores 1\nscalar add, r1, 16, r2  # 0\n");
}

void expectRefused(const std::string &assembly, const std::string &message,
                   const Chip &chip = datacenter()) {
  EXPECT_THAT([&] { assemble(assembly, "test.s", chip); }, failsWith(message));
}

TEST(Assembly, RefusesBadTextWithItsLine) {
  expectRefused("\njump 4", "test.s:2: expected one of core_id, scalar, loop, ");
  expectRefused("core_id r256", "expected a register from r0 to r255, not 'r256'");
  expectRefused("core_id r1, r2", "expected the end of the line, not ','");
  expectRefused("if_equal 1", "expected ',', not the end of the line");
  expectRefused("signal in, up, 0", "expected one of matrix, vector, in, local, out, not 'up'");
  expectRefused("fill [4294967296]", "expected an integer from -2147483648 to 2147483647");
  expectRefused("fill [1, 1, 1, 1, 1, 1]", "expected ']', not ','");
  expectRefused("\ncores 33", "test.s:2: the program is for 33 cores, and datacenter has 32");
}

TEST(Program, RefusesUnbalancedBlocks) {
  expectRefused("\n\nend", "test.s:3: instruction 0 (end): there is no block for it to close");
  expectRefused("loop r1, 0:1\nelse\nend", "instruction 1 (else): there is no block");
  expectRefused("if_equal 0, 0\nelse", "instruction 1 (else): its block has no end");
  Code deep{.instructions = std::vector<Instruction>(65, IfEqual{})};
  EXPECT_THAT([&] { Program(deep, datacenter()); }, failsWith("blocks nest more than 64 deep"));
}

TEST(Program, RefusesWhatTheChipLacks) {
  expectRefused("core_id r0", "register 0 cannot be written");
  expectRefused(copy("vector", "dram.0(0)", "l1(0)", 4), "engine 1 is not a DMA engine");
  expectRefused(copy("in", "dram.0(0)", "lhs(0)", 4), "'in' has no route from dram to lhs");
  expectRefused("matmul int32, 1, 1, 1, accumulator(0), lhs(0), rhs(0), set",
                "the matrix engine of datacenter has no int32");
  expectRefused("matmul fp32, 1, 1, 1, accumulator(0), l1(0), rhs(0), set",
                "an operand is in l1 and must be in lhs");
  expectRefused("fill [1], fp32 sram(0)[1], 0", "the vector engine of micro has no fp32",
                preset("micro"));
  expectRefused("signal in, in, 0", "an event must join two of the 5 engines");
  expectRefused("wait in, out, 4", "event 4 does not exist");
}

TEST(Program, RefusesBadOperands) {
  Chip chip = preset("systolic");
  auto expect = [&](std::string assembly, const std::string &message) {
    for (size_t at = assembly.find('@'); at != std::string::npos; at = assembly.find('@'))
      assembly.replace(at, 1, " accumulator(0)[1]");
    expectRefused(assembly, message, chip);
  };
  expect("fill [0], int8@, 0", "an operand must have from 1 to");
  expect("fill [65536, 65536, 65536, 65536], int8@, 0", "an operand must have from 1 to");
  expect("fill [2, 2], int8@, 0", "the result cannot have a stride of 0");
  expect("copy in, [1], int8@, int16 dram.0(0)[1]", "a copy cannot convert int16 to int8");
  expect("gather vector, [1], int8@, int8@, int8@, 1, 0, 4", "the indices must be int32 or int64");
  expect("gather vector, [1], int8@, int8@, int32@, 1, 0, 0", "the table must hold at least one");
  expect("map exp, [1], int8@, int8@", "the vector engine has no exp of int8");
  expect("map add, [1], fp32@, fp32@, int32@", "add cannot mix fp32 and int32");
  expect("map lt, [1], fp32@, fp32@, fp32@", "lt of fp32 cannot give fp32");
  expect("map select, [1], fp32@, int8@, fp32@, fp32@", "select's condition must be bool");
  expect("map requantize, [1], int8@, int64@, int8@, int8@, int8@", "no requantize of int64");
  expect("reduce sub, [1], fp32@, [4], fp32@", "sub is not a reduction");
  expect("reduce add, [2], fp32@, [4], fp32@", "each extent of the result must be 1 or the");
}

TEST(Binary, IsRefusedIfMalformed) {
  const std::vector<std::byte> binary = encode(assemble(fill(4), "", datacenter()).code());
  auto expectMalformed = [](std::span<const std::byte> bytes, const std::string &message) {
    EXPECT_THAT([&] { Program(decode(bytes), datacenter()); }, failsWith(message));
  };
  auto with = [&](size_t position, uint8_t value) {
    std::vector<std::byte> changed = binary;
    changed.resize(std::max(changed.size(), position + 1));
    changed[position] = std::byte{value};
    return changed;
  };
  expectMalformed(with(0, 'X'), "not an NPU program");
  expectMalformed(with(4, 9), "has version 9");
  expectMalformed(with(16, 200), "unknown opcode 200 at byte 16");
  expectMalformed(with(37, 9), "unknown code 9 at byte 37");
  expectMalformed(with(38, 9), "datacenter has no memory 9");
  expectMalformed(with(39, 1), "only an address in dram has a binding");
  expectMalformed(with(binary.size(), 0), "goes on after its last instruction");
  for (size_t size = 0; size < binary.size(); ++size)
    expectMalformed(std::span(binary).first(size), "cut short");
}

TEST(Binary, StaysInItsBindingsHoweverItIsCorrupted) {
  Program program = assemble(R"(
      pad in, [4, 4], int32 sram(0)[4, 1], int32 dram.0(0)[4, 1], [1:4, 0:3], 0
      gather in, [16], int32 sram(64)[1], int32 dram.0(0)[0], int32 sram(0)[1], 1, 0, 64
      signal in, vector, 0
      wait in, vector, 0
      map neg, [64], int8 sram(64)[1], int8 sram(64)[1]
      signal vector, out, 0
      wait vector, out, 0
      copy out, [64], int8 dram.1(0)[1], int8 sram(64)[1])",
                             "", preset("micro"));
  const std::vector<std::byte> binary = encode(program.code());
  size_t ran = 0;
  for (size_t bit = 0; bit < 8 * binary.size(); ++bit) {
    std::vector<std::byte> corrupt = binary;
    corrupt[bit / 8] ^= std::byte{1} << (bit % 8);
    std::vector<int32_t> source(16, 3), memory(48, 7);
    std::array bindings = {input(source), Binding{output(memory).bytes.subspan(64, 64), true}};
    try {
      simulate(Program(decode(corrupt), program.chip()), bindings, {.checks = bit % 2 == 0});
      ++ran;
    } catch (const Error &error) {
      ASSERT_STRNE(error.what(), "");
    }
    memory.erase(memory.begin() + 16, memory.begin() + 32);
    ASSERT_THAT(memory, testing::Each(7)) << "bit " << bit;
    ASSERT_THAT(source, testing::Each(3)) << "bit " << bit;
  }
  EXPECT_GT(ran, 1000);
}

} // namespace
} // namespace tenon::sim::test
