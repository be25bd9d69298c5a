#include "tests/unit/sim/Fixture.h"

#include <limits>

namespace tenon::sim::test {
namespace {

const View kBuffer = contiguous(at(kVectorBuffer));

void expectFault(const Code &code, const std::string &message) {
  std::vector<int8_t> data(64);
  EXPECT_THAT([&] { run(code, {bytesOf(data)}); }, failsWith(message));
}

void expectMalformed(std::span<const std::byte> binary, const std::string &message) {
  EXPECT_THAT([&] { Program program(binary, datacenter()); }, failsWith(message));
}

TEST(Decoder, RefusesMalformedBytes) {
  const std::vector<std::byte> binary = encode(Code{fill(4)}, 1);
  auto with = [&](size_t position, uint8_t value) {
    std::vector<std::byte> changed = binary;
    changed.resize(std::max(changed.size(), position + 1));
    changed[position] = std::byte{value};
    return changed;
  };
  expectMalformed(with(0, 'X'), "not an NPU program");
  expectMalformed(with(4, 9), "has version 9");
  expectMalformed(with(8, 33), "is for 33 cores, and datacenter has 32");
  expectMalformed(with(16, 200), "unknown opcode 200 at byte 16");
  expectMalformed(with(17, 6), "invalid code 6 at byte 17");
  expectMalformed(with(binary.size(), 0), "goes on after its last instruction");
  for (size_t size = 0; size < binary.size(); ++size)
    expectMalformed(std::span(binary).first(size), "cut short");
}

TEST(Decoder, RefusesUnbalancedBlocks) {
  expectFault({End{}}, "instruction 0 (end) has no block to close");
  expectFault({Loop{1, 0, 0, 0}, Else{}, End{}}, "instruction 1 (else) has no block to close");
  expectFault({IfEqual{}, Else{}}, "instruction 1 (else) has no end");
  expectFault(Code(65, IfEqual{}), "nested more than 64 deep");
}

TEST(Decoder, RefusesWhatTheChipLacks) {
  expectFault({Constant{kZero, 1}}, "register 0 cannot be written");
  expectFault({copy(kIn, inBinding(0), at(9), 4)}, "datacenter has no memory 9");
  expectFault({copy(kVectorEngine, inBinding(0), at(kL1), 4)}, "engine 1 is not a DMA engine");
  expectFault({copy(kIn, inBinding(0), at(kLhs), 4)}, "'in' has no route from dram to lhs");
  expectFault({Matmul{Type::Int32, false, 1, 1, 1, at(kAccumulator), at(kLhs), at(kRhs)}},
              "the matrix engine of datacenter has no int32");
  expectFault({Matmul{Type::Fp32, false, 1, 1, 1, at(kAccumulator), at(kL1), at(kRhs)}},
              "an operand is in l1 and must be in lhs");
  expectFault({Map{VectorOp::Exp, Type::Int8, Type::Int8, row(1), kBuffer, {kBuffer}}},
              "the vector engine has no exp of int8");
  expectFault({Signal{{kIn, kIn, 0}}}, "an event must join two of the 5 engines");
  expectFault({Wait{{kIn, kOut, 4}}}, "event 4 does not exist");
}

TEST(Decoder, RefusesBadOperands) {
  expectFault({fill(0)}, "an operand must have from 1 to");
  expectFault({Fill{Type::Int8, 0, {65536, 65536, 65536, 65536}, kBuffer}}, "must have from 1 to");
  expectFault({Fill{Type::Int8, 0, {1, 1, 2, 2}, kBuffer}}, "cannot have a stride of 0");
  expectFault({Map{VectorOp::Less, Type::Fp32, Type::Fp32, row(1), kBuffer, {kBuffer, kBuffer}}},
              "lt gives bool, not fp32");
  expectFault({Reduce{VectorOp::Sub, Type::Fp32, row(1), row(4), kBuffer, kBuffer}},
              "sub is not a reduction");
  expectFault({Reduce{VectorOp::Add, Type::Fp32, row(2), row(4), kBuffer, kBuffer}},
              "each extent of the result must be 1 or the source's");
}

TEST(Fault, OutOfBounds) {
  expectFault({copy(kIn, inBinding(0, 1), at(kL1), 64)},
              "core 0, instruction 0 (dma): out of bounds: an operand at byte 1 spans [0, 64) from "
              "there, and binding 0 has 64 bytes");
  expectFault({Dma{kIn, Type::Int8, row(4), contiguous(at(kL1)), {inBinding(0, 2), {0, 0, 0, -1}}}},
              "at byte 2 spans [-3, 1)");
  expectFault({copy(kIn, inBinding(0, std::numeric_limits<int64_t>::max()), at(kL1), 4)},
              "out of bounds");
  expectFault({Constant{1, 16}, Dma{kIn, Type::Fp32, row(1), kBuffer, {inBinding(0, 0, 1)}}},
              "an operand at byte 64");
  expectFault({fill(262145)}, "vector_buffer has 262144 bytes");
  expectFault({copy(kIn, inBinding(1), at(kL1), 4)}, "there is no binding 1: the launch has 1");
}

TEST(Fault, ReadOnly) {
  std::vector<int8_t> data(4);
  Binding input{bytesOf(data).bytes, false};
  EXPECT_THAT([&] { run({copy(kOut, at(kVectorBuffer), inBinding(0), 4)}, {input}); },
              failsWith("binding 0 is read-only"));
}

TEST(Fault, Misaligned) {
  expectFault({Fill{Type::Fp32, 0, row(1), contiguous(at(kVectorBuffer, 2))}},
              "misaligned: byte 2 of vector_buffer is not a multiple of 4");
  expectFault({Matmul{Type::Fp32, false, 1, 1, 1, at(kAccumulator), at(kLhs, 16), at(kRhs)}},
              "misaligned: byte 16 of lhs is not a multiple of 32");
}

TEST(Fault, ScalarUnit) {
  expectFault({Arithmetic{ScalarOp::Rem, 1, 1, kZero}}, "division by zero");
  expectFault({Loop{1, kZero, kZero, kZero}, End{}}, "the step is 0");
  expectFault({Constant{1, int64_t{1} << 60}, Constant{2, 1}, Loop{3, kZero, 1, 2}, End{}},
              "the launch runs more than");
}

TEST(Fault, Deadlock) {
  Event forward{kIn, kOut, 1};
  Event backward{kOut, kIn, 2};
  expectFault({Signal{forward}, Wait{forward}, Wait{forward}},
              "instruction 2 (wait): deadlock: engine 'out' waits for event 1 from 'in'");
  expectFault({Wait{backward}, Signal{forward}, Wait{forward}, Signal{backward}}, "deadlock");
}

TEST(Fault, WritesNothing) {
  std::vector<int8_t> data(4, 7);
  Code code = {copy(kOut, at(kVectorBuffer), inBinding(0), 4), Wait{{kIn, kOut, 0}}};
  EXPECT_THAT([&] { run(code, {bytesOf(data)}); }, failsWith("deadlock"));
  EXPECT_THAT(data, testing::Each(7));
}

TEST(Fault, CorruptBinariesStayInTheirBinding) {
  Code code = {copy(kIn, inBinding(0), at(kVectorBuffer), 64),
               Map{VectorOp::Neg, Type::Int8, Type::Int8, row(64), kBuffer, {kBuffer}},
               copy(kOut, at(kVectorBuffer), inBinding(0), 64)};
  const std::vector<std::byte> binary = encode(code, 1);
  const Chip chip = datacenter();
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * binary.size(); ++bit) {
    std::vector<std::byte> corrupt = binary;
    corrupt[bit / 8] ^= std::byte{1} << (bit % 8);
    std::vector<int8_t> memory(192, 7);
    Binding binding{bytesOf(memory).bytes.subspan(64, 64)};
    try {
      simulate(Program(corrupt, chip), {&binding, 1});
    } catch (const Error &) {
      ++refused;
    }
    memory.erase(memory.begin() + 64, memory.begin() + 128);
    ASSERT_THAT(memory, testing::Each(7)) << "bit " << bit;
  }
  EXPECT_GT(refused, 0U);
}

} // namespace
} // namespace tenon::sim::test
