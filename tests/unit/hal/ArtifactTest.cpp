#include "Support.h"

#include "hal/Artifact.h"
#include "hal/ArtifactFormat.h"
#include "hal/Executor.h"

#include <cstring>

namespace tenon::hal::test {
namespace {

class Artifact : public ::testing::Test {
protected:
  Artifact() {
    program_.devices[1].rooflineCycles = 77;
    program_.inputs[0].requiredValue = input_.data;
    program_.targets = {"fake:private"};
    program_.nodes = {node_};
    program_.refusals = {{node_, "fake:private", "no rule", /*isFallback=*/true}};
    program_.predicted = {5, 0.25};
    bytes_ = save(program_);
  }

  std::string save(const Program &program) const {
    must(saveArtifact({&program, 1}, folder_.path() / "saved.tnn"));
    return readFile(folder_.path() / "saved.tnn");
  }

  Result<Program> load(std::string_view bytes) const {
    TENON_TRY_ASSIGN(const hal::Artifact artifact,
                     hal::Artifact::open(folder_.write("model.tnn", bytes)));
    TENON_TRY(artifact.checkAllData());
    return artifact.variants().front();
  }

  artifact::Header header() const {
    artifact::Header header{};
    std::memcpy(&header, bytes_.data(), sizeof(header));
    return header;
  }

  /// Gives edited bytes a header that fits them, as a faulty writer would.
  static std::string reseal(std::string bytes, artifact::Header header) {
    header.fileSize = bytes.size();
    std::memcpy(bytes.data(), &header, sizeof(header));
    const auto covered = bytesOf(bytes)
                             .first(std::min(bytes.size(), artifact::dataOffset(header.tableSize)))
                             .subspan(artifact::kChecksummedFrom);
    header.checksum = artifact::checksum({&covered, 1});
    std::memcpy(bytes.data(), &header, sizeof(header));
    return bytes;
  }

  TemporaryFolder folder_;
  Program::Node node_{"node \"1\"", "Erf", "net.py:12"};
  Tensor input_ = int32Tensor({1, 2, 3, 4});
  Program program_ = twoDeviceProgram("shared", "private");
  std::string bytes_;
};

TEST_F(Artifact, RunsAfterItsFileIsGone) {
  Executor executor = must(Executor::create(must(load(bytes_)), testRegistry()));
  std::filesystem::remove(folder_.path() / "model.tnn");
  std::vector<Tensor> outputs;
  must(executor.run({&input_, 1}, outputs));
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(22, 44, 66, 88));
}

TEST_F(Artifact, KeepsWhatARunDoesNotUse) {
  const Program loaded = must(load(bytes_));
  EXPECT_EQ(loaded.devices.at(1).machine, program_.devices[1].machine);
  EXPECT_EQ(loaded.devices.at(1).pluginVersion, "1.2");
  EXPECT_EQ(loaded.devices.at(1).rooflineCycles, 77);
  EXPECT_EQ(loaded.inputs.at(0).name, "x");
  EXPECT_EQ(loaded.inputs.at(0).requiredValue, input_.data);
  EXPECT_EQ(loaded.outputs.at(0).name, "y");
  EXPECT_EQ(loaded.targets, program_.targets);
  EXPECT_EQ(loaded.nodes, program_.nodes);
  EXPECT_EQ(loaded.refusals, program_.refusals);
  EXPECT_EQ(loaded.predicted, program_.predicted);
}

TEST_F(Artifact, KeepsSymbolsAndControlFlow) {
  const Program loaded = must(load(save(loopProgram("private", "shared"))));
  const auto &launch = std::get<Program::Launch>(loaded.steps.at(1));
  EXPECT_THAT(launch.nodes, ElementsAre(Program::Node{"sum", "Add", "net.py:3"}));
  EXPECT_EQ(launch.predictedCycles, 9);
  EXPECT_EQ(loaded.symbols.at(0).least, 1);

  Executor executor = must(Executor::create(loaded, testRegistry()));
  std::vector<Tensor> outputs;
  must(executor.run(loopInputs({1, 4}, 2), outputs));
  EXPECT_THAT(int32Values(outputs.at(0).data), ElementsAre(21, 42, 63, 84));
  EXPECT_EQ(errorOf(executor.run(loopInputs({2, 1}, 0, /*ok=*/false), outputs)), "no");
}

TEST_F(Artifact, TellsAnEmptyRequiredValueFromNone) {
  program_.inputs.push_back({"empty", {TENON_TYPE_I64, {0}}, {}, std::vector<std::byte>()});
  program_.inputs.push_back({"free", {TENON_TYPE_I64, {}}});
  const Program loaded = must(load(save(program_)));
  EXPECT_TRUE(loaded.inputs.at(1).requiredValue);
  EXPECT_FALSE(loaded.inputs.at(2).requiredValue);
}

TEST_F(Artifact, HasTheSameBytesForTheSameProgram) {
  EXPECT_EQ(save(must(load(bytes_))), bytes_);
  const Tensor copy = int32Tensor({10, 20, 30, 40});
  program_.constants[1].data = copy.data;
  EXPECT_EQ(save(program_), bytes_);
}

TEST_F(Artifact, StoresSharedBytesOnceAndReadyToImport) {
  const Program loaded = must(load(bytes_));
  const std::byte *constant = loaded.constants.at(0).data.data();
  EXPECT_EQ(loaded.constants.at(1).data.data(), constant);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(constant) % 64, 0);
}

TEST_F(Artifact, SharesDataBetweenVariantsAndChecksEachOnesOwn) {
  const Tensor other = int32Tensor({5, 6, 7, 8});
  std::vector variants = {program_, program_};
  variants[1].constants[1].data = other.data;
  must(saveArtifact(variants, folder_.path() / "both.tnn"));
  std::string bytes = readFile(folder_.path() / "both.tnn");
  bytes.back() ^= 1;

  const hal::Artifact both = must(hal::Artifact::open(folder_.write("both.tnn", bytes)));
  EXPECT_EQ(both.variants().at(0).constants[0].data.data(),
            both.variants().at(1).constants[0].data.data());
  EXPECT_TRUE(both.checkData(0));
  EXPECT_THAT(errorOf(both.checkData(1)), HasSubstr("it is corrupt"));

  variants[1].outputs[0].name = "z";
  EXPECT_THAT(errorOf(saveArtifact(variants, folder_.path() / "both.tnn")),
              HasSubstr("variant 1 has other inputs or outputs than the first"));
}

TEST_F(Artifact, IsNotWrittenForAnInconsistentProgram) {
  program_.executables.clear();
  EXPECT_EQ(errorOf(saveArtifact({&program_, 1}, folder_.path() / "saved.tnn")),
            "the model is inconsistent: variant 0: step 0: executable 0 does not exist");
  EXPECT_EQ(readFile(folder_.path() / "saved.tnn"), bytes_);
}

TEST_F(Artifact, IsRefusedWithTheCause) {
  EXPECT_THAT(errorOf(load("")), HasSubstr("model.tnn': the file is empty"));
  EXPECT_THAT(errorOf(load("ONNX")), HasSubstr("it is not a Tenon artifact"));
  EXPECT_THAT(errorOf(load(bytes_.substr(0, 5))), HasSubstr("it is truncated within its header"));
  EXPECT_THAT(errorOf(load(bytes_.substr(0, 100))),
              HasSubstr("it is truncated: it has 100 of its"));
  EXPECT_THAT(errorOf(load(bytes_ + "\n")), HasSubstr("bytes instead of"));
  bytes_.back() ^= 1;
  EXPECT_THAT(errorOf(load(bytes_)),
              HasSubstr("it is corrupt: the checksum of a kernel or a weight"));
  bytes_[sizeof(artifact::Header)] ^= 1;
  EXPECT_THAT(errorOf(load(bytes_)), HasSubstr("it is corrupt: its checksum does not match"));
  bytes_[offsetof(artifact::Header, version)] = 9;
  EXPECT_THAT(errorOf(load(bytes_)), HasSubstr("it has the newer format version 9"));
}

TEST_F(Artifact, IsRefusedWhicheverByteChanges) {
  for (size_t position = 0; position < bytes_.size(); position += position < 64 ? 1 : 13) {
    std::string corrupt = bytes_;
    corrupt[position] ^= 0x10;
    ASSERT_FALSE(load(corrupt)) << "at byte " << position;
  }
}

TEST_F(Artifact, IsCheckedEvenUnderARightChecksum) {
  artifact::Header edited = header();
  EXPECT_THAT(errorOf(load(reseal(bytes_.substr(0, bytes_.size() - 1), edited))),
              HasSubstr("out of place in its data section"));
  edited.tableSize = 8;
  EXPECT_THAT(errorOf(load(reseal(bytes_, edited))), HasSubstr("its table is malformed"));
  for (const uint64_t size : {bytes_.size(), UINT64_MAX}) {
    edited.tableSize = size;
    EXPECT_THAT(errorOf(load(reseal(bytes_, edited))), HasSubstr("its table does not fit"));
  }
}

TEST_F(Artifact, SurvivesAnyChangedByteOfItsTable) {
  std::string causes;
  for (size_t offset = 0; offset < header().tableSize; ++offset) {
    for (const char flipped : {0x04, 0x7f}) {
      std::string corrupt = bytes_;
      corrupt[sizeof(artifact::Header) + offset] ^= flipped;
      causes += errorOf(load(reseal(corrupt, header()))) + "\n";
    }
  }
  for (const char *cause : {"its table is malformed", "a step is of an unknown kind",
                            "the machine of 'fake'", "does not exist", "leave an arena"})
    EXPECT_NE(causes.find(cause), std::string::npos) << cause;
}

} // namespace
} // namespace tenon::hal::test
