// Imports ONNX's own test cases and evaluates them, before and after the graph passes. Each must
// give the expected values, or be refused with one message.
#include "core/evaluate/Evaluator.h"
#include "core/graph/Passes.h"
#include "core/import/Importer.h"
#include "core/import/Weights.h"
#include "core/target/Types.h"
#include "core/tn/Locations.h"
#include "core/tn/Types.h"

#include <gtest/gtest.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/Verifier.h>

#include <cmath>
#include <fstream>
#include <span>

using namespace mlir;

namespace tenon {
namespace {

namespace fs = std::filesystem;

/// Debian's cases store bfloat16 data as uint16, and expect casts to it to truncate.
bool contradictsSpecification(const fs::path &folder) {
  return StringRef(folder.filename().string()).contains("BFLOAT16");
}

class OnnxCase {
public:
  OnnxCase(fs::path folder, MLIRContext &context) : folder_(std::move(folder)), context_(context) {}

  /// Whether the case was accepted.
  bool run() {
    SCOPED_TRACE(folder_.string());
    std::vector<std::string> errors;
    ScopedDiagnosticHandler handler(&context_,
                                    [&](Diagnostic &error) { errors.push_back(error.str()); });
    OwningOpRef<ModuleOp> module = importModel();
    if (!module) {
      EXPECT_EQ(errors.size(), 1U);
      testing::Test::RecordProperty(folder_.filename().string(), llvm::join(errors, "; "));
      return false;
    }
    check(*module);
    PassManager passes(&context_);
    buildGraphPipeline(passes, {});
    EXPECT_TRUE(succeeded(passes.run(*module)));
    check(*module);
    EXPECT_EQ(errors, std::vector<std::string>());
    return true;
  }

private:
  std::vector<HostTensor> readTensors(StringRef role, size_t count) {
    std::vector<HostTensor> tensors;
    for (size_t index = 0; index < count; ++index) {
      std::ifstream file(folder_ / llvm::formatv("test_data_set_0/{0}_{1}.pb", role, index).str());
      onnx::TensorProto proto;
      EXPECT_TRUE(proto.ParseFromIstream(&file));
      tensors.emplace_back(
          importer::takeTensor(proto, folder_, UnknownLoc::get(&context_)).value());
    }
    return tensors;
  }

  OwningOpRef<ModuleOp> importModel() {
    FailureOr<hal::Signature> signature = readOnnxSignature(folder_ / "model.onnx", context_);
    if (failed(signature))
      return nullptr;
    inputs_ = readTensors("input", signature->inputs.size());
    outputs_ = readTensors("output", signature->outputs.size());

    std::vector<hal::Tensor> values;
    for (const HostTensor &input : inputs_) {
      auto bytes = std::as_bytes(std::span(input.bytes()));
      values.push_back({{toElementType(input.type().getElementType()), input.shape()},
                        {bytes.begin(), bytes.end()}});
    }
    std::vector<hal::InputBinding> bindings;
    for (auto [declared, value] : llvm::zip_equal(signature->inputs, values))
      bindings.push_back({declared.name, value.type.shape, &value});
    return importOnnx(folder_ / "model.onnx", bindings, context_);
  }

  void check(ModuleOp module) {
    ASSERT_TRUE(succeeded(verify(module)));
    Block &body = module.lookupSymbol<func::FuncOp>("main").front();
    for (Operation &op : body.without_terminator())
      EXPECT_FALSE(tn::sourceNodes(op.getLoc()).empty()) << op.getName().getStringRef().str();
    std::optional<SmallVector<HostTensor>> results = evaluateBody(body, inputs_);
    ASSERT_TRUE(results);
    ArrayRef<HostTensor> sizes = ArrayRef(*results).drop_front(outputs_.size());
    for (auto [result, expected] : llvm::zip(*results, outputs_))
      expectClose(crop(result, sizes), expected);
  }

  /// The elements of `stored` within its extents, which are taken from the front of `sizes`.
  static HostTensor crop(const HostTensor &stored, ArrayRef<HostTensor> &sizes) {
    SmallVector<int64_t> shape;
    for (tn::Extent extent : tn::extentsOf(stored.type()))
      shape.push_back(extent.isStatic() ? extent.bound() : sizes.consume_front().get<int64_t>(0));
    Type element = stored.type().getElementType();
    HostTensor cropped(RankedTensorType::get(shape, element));
    int64_t width = tn::elementBytes(element);
    for (int64_t index : llvm::seq(cropped.size())) {
      SmallVector<int64_t> position = delinearize(index, computeStrides(shape));
      int64_t source = linearize(position, computeStrides(stored.shape()));
      llvm::copy(stored.bytes().slice(source * width, width),
                 &cropped.mutableBytes()[index * width]);
    }
    return cropped;
  }

  /// ONNX's relative tolerance. The absolute one allows for the rounding of expected sums.
  static void expectClose(const HostTensor &result, const HostTensor &expected) {
    ASSERT_EQ(result.shape().vec(), expected.shape().vec());
    ASSERT_EQ(result.type(), expected.type());
    bool isFloat = isa<FloatType>(expected.type().getElementType());
    for (int64_t index : llvm::seq(expected.size())) {
      auto got = result.get<double>(index);
      auto wanted = expected.get<double>(index);
      if (got == wanted || (std::isnan(got) && std::isnan(wanted)))
        continue;
      double tolerance = isFloat && std::isfinite(wanted) ? 1e-5 + 1e-3 * std::abs(wanted) : 0;
      ASSERT_NEAR(got, wanted, tolerance) << "at element " << index;
    }
  }

  fs::path folder_;
  MLIRContext &context_;
  std::vector<HostTensor> inputs_;
  std::vector<HostTensor> outputs_;
};

/// Returns how many cases were accepted. `--gtest_output=json` lists the others, with the reasons.
int runCases(const fs::path &suite) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  int accepted = 0;
  for (const fs::directory_entry &entry : fs::directory_iterator(suite))
    if (!contradictsSpecification(entry.path()))
      accepted += OnnxCase(entry.path(), context).run();
  testing::Test::RecordProperty("accepted", accepted);
  return accepted;
}

const fs::path kSuites = ONNX_TEST_DATA;

TEST(OnnxCases, Nodes) {
  EXPECT_GE(runCases(kSuites / "node"), 843);
}

TEST(OnnxCases, ConvertedFromPyTorch) {
  EXPECT_GE(runCases(kSuites / "pytorch-converted"), 80);
}

TEST(OnnxCases, PyTorchOperators) {
  EXPECT_GE(runCases(kSuites / "pytorch-operator"), 28);
}

} // namespace
} // namespace tenon
