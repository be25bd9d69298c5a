// Small models in ONNX's text syntax: the ones that are easy to get wrong, and each kind of
// refusal.
#include "core/import/Importer.h"
#include "core/evaluate/Evaluator.h"
#include "core/graph/Passes.h"
#include "core/tn/Locations.h"
#include "core/tn/Ops.h"

#include <gmock/gmock.h>
#include <llvm/Support/FileSystem.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <onnx/defs/parser.h>

#include <fstream>

using namespace mlir;
using testing::ElementsAre;
using testing::HasSubstr;

namespace tenon {
namespace {

namespace fs = std::filesystem;
using Bindings = std::vector<hal::InputBinding>;
using Values = std::vector<double>;

onnx::ModelProto parse(const std::string &graph, int opset = 18) {
  std::string text =
      "<ir_version: 8, opset_import: [\"\" : " + std::to_string(opset) + "]>" + graph;
  onnx::ModelProto model;
  onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  return model;
}

class Importer : public testing::Test {
protected:
  void SetUp() override {
    llvm::SmallString<64> folder;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("tenon-import", folder));
    folder_ = folder.str().str();
  }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path write(const std::string &name, const std::string &bytes) {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  OwningOpRef<ModuleOp> load(const onnx::ModelProto &model, const Bindings &bindings = {}) {
    return importOnnx(write("model.onnx", model.SerializeAsString()), bindings, context_);
  }

  /// The one error that importing `file` gives, after the node that it points at.
  std::string refusalOfFile(const fs::path &file, const Bindings &bindings = {}) {
    std::vector<std::string> errors;
    ScopedDiagnosticHandler handler(&context_, [&](Diagnostic &error) {
      errors.push_back(tn::describeNode(error.getLocation()) + ": " + error.str());
    });
    EXPECT_FALSE(importOnnx(file, bindings, context_));
    EXPECT_EQ(errors.size(), 1U);
    return llvm::join(errors, "\n");
  }

  std::string refusal(const onnx::ModelProto &model, const Bindings &bindings = {}) {
    return refusalOfFile(write("model.onnx", model.SerializeAsString()), bindings);
  }

  /// The first output of `model` after the graph passes.
  Values run(const onnx::ModelProto &model, const std::vector<Values> &inputs) {
    OwningOpRef<ModuleOp> module = load(model);
    PassManager passes(&context_);
    buildGraphPipeline(passes, {});
    if (!module || failed(passes.run(*module)))
      return {};
    Block &body = module->lookupSymbol<func::FuncOp>("main").front();
    std::vector<HostTensor> arguments;
    for (auto [type, values] : llvm::zip(body.getArgumentTypes(), inputs)) {
      HostTensor &argument = arguments.emplace_back(cast<RankedTensorType>(type));
      for (auto [index, value] : llvm::enumerate(values))
        argument.set(index, value);
    }
    SmallVector<double> output = evaluateBody(body, arguments).value().front().values<double>();
    return {output.begin(), output.end()};
  }

  fs::path folder_;
  MLIRContext context_{MLIRContext::Threading::DISABLED};
};

TEST_F(Importer, DropsAWindowThatStartsInThePadding) {
  std::string start = "g (float[1,1,5] x) => (float[] y) { y = ";
  std::string end = "kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(x) }";
  EXPECT_THAT(run(parse(start + "MaxPool<" + end, 22), {{1, 2, 3, 4, 5}}), ElementsAre(1, 3, 5));
  EXPECT_THAT(run(parse(start + "AveragePool<count_include_pad = 1, " + end), {{1, 2, 3, 4, 5}}),
              ElementsAre(0.5, 2.5, 4.5));
}

TEST_F(Importer, AveragesNothingBeyondTheStatedPadding) {
  auto model = parse(R"(g (float[1,1,3] x) => (float[] y) {
    y = AveragePool<kernel_shape = [2], strides = [2], ceil_mode = 1, count_include_pad = 1>(x) })");
  EXPECT_THAT(run(model, {{1, 2, 3}}), ElementsAre(1.5, 3));
}

TEST_F(Importer, KeepsZeroPaddingBeforeAMaximum) {
  auto model = parse(R"(g (float[1,1,2,2] x) => (float[] y) <int64[8] p = {0,0,1,1,0,0,1,1}> {
    padded = Pad(x, p)
    y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(padded) })");
  EXPECT_THAT(run(model, {{-1, -1, -1, -1}}), ElementsAre(0, 0, 0, 0));
}

TEST_F(Importer, PadsFurtherThanTheInputIsLong) {
  auto pad = [&](const std::string &mode) {
    return run(parse("g (float[3] x) => (float[] y) <int64[2] p = {4, 1}> { y = Pad<mode = \"" +
                         mode + "\">(x, p) }",
                     19),
               {{1, 2, 3}});
  };
  EXPECT_THAT(pad("reflect"), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2));
  EXPECT_THAT(pad("wrap"), ElementsAre(3, 1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(pad("edge"), ElementsAre(1, 1, 1, 1, 1, 2, 3, 3));
}

TEST_F(Importer, SlicesBackwards) {
  auto slice = [&](const std::string &end, const std::string &step) {
    return run(parse("g (float[10] x) => (float[] y) <int64[1] s = {9}, int64[1] e = {" + end +
                     "}, int64[1] a = {0}, int64[1] t = {" + step +
                     "}> { y = Slice(x, s, e, a, t) }"),
               {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}});
  };
  EXPECT_THAT(slice("0", "-3"), ElementsAre(9, 6, 3));
  EXPECT_THAT(slice("-9223372036854775808", "-3"), ElementsAre(9, 6, 3, 0));
  EXPECT_THAT(slice("0", "-9223372036854775808"), ElementsAre(9));
}

TEST_F(Importer, GathersNegativeIndicesAtRunTime) {
  auto model = parse("g (float[3] x, int64[2] i) => (float[] y) { y = Gather(x, i) }");
  EXPECT_THAT(run(model, {{10, 20, 30}, {-1, -3}}), ElementsAre(30, 10));
}

TEST_F(Importer, FollowsTheOpsetForSoftmax) {
  std::string graph = "g (float[1,2,2] x) => (float[] y) { y = Softmax(x) }";
  EXPECT_THAT(run(parse(graph, 11), {{0, 0, 0, 0}}), ElementsAre(0.25, 0.25, 0.25, 0.25));
  EXPECT_THAT(run(parse(graph, 13), {{0, 0, 0, 0}}), ElementsAre(0.5, 0.5, 0.5, 0.5));
}

TEST_F(Importer, GivesIntegerResultsTheirSigns) {
  auto apply = [&](const std::string &op) {
    return run(parse("g (int64[3] a, int64[3] b) => (int64[] y) { y = " + op + "(a, b) }"),
               {{5, -5, -5}, {-3, 3, -3}});
  };
  EXPECT_THAT(apply("Mod"), ElementsAre(-1, 1, -2));
  EXPECT_THAT(apply("Div"), ElementsAre(-1, -1, 1));
}

TEST_F(Importer, RaisesIntegersExactly) {
  // 3^39 has more digits than a double, and ends in 267.
  auto model = parse(R"(g (int64[2] x) => (int64[] y) <int64 e = {39}, int64 m = {1000}> {
    p = Pow(x, e)
    y = Mod<fmod = 1>(p, m) })");
  EXPECT_THAT(run(model, {{3, -1}}), ElementsAre(267, -1));
}

TEST_F(Importer, BindsSymbolsAcrossInputs) {
  auto model = parse("g (float[n,3] a, float[n,3] b) => (float[n,3] y) { y = Add(a, b) }");
  OwningOpRef<ModuleOp> module = load(model, {{"a", {5, 3}}});
  ASSERT_TRUE(module);
  Type type = RankedTensorType::get({5, 3}, Float32Type::get(&context_));
  EXPECT_THAT(module->lookupSymbol<func::FuncOp>("main").getArgumentTypes(),
              ElementsAre(type, type));

  hal::Tensor integers{{TENON_TYPE_I32, {1, 3}}, std::vector<std::byte>(12)};
  const std::pair<Bindings, const char *> cases[] = {
      {{},
       "input 'a' has the shape [n, 3], which is not fixed: give its sizes, as in --shape a=1x3"},
      {{{"a", {5, 4}}}, "input 'a' must have the shape [n, 3], but was given [5, 4]"},
      {{{"a", {3}}}, "input 'a' must have the shape [n, 3], but was given [3]"},
      {{{"a", {5, 3}}, {"b", {6, 3}}}, "dimension 'n' is 5 in input 'a', but 6 in input 'b'"},
      {{{"a", {5, 3}}, {"a", {5, 3}}}, "input 'a' was given twice"},
      {{{"c", {5, 3}}}, "the model has no input 'c': its inputs are [a, b]"},
      {{{"a", {int64_t{1} << 62, 3}}}, "negative or too large"},
      {{{"a", {1, 3}, &integers}}, "input 'a' must be float32[1x3], but was given int32[1x3]"}};
  for (const auto &[bindings, message] : cases)
    EXPECT_THAT(refusal(model, bindings), HasSubstr(message));
}

TEST_F(Importer, SpecializesOnlyOnValuesThatDecideShapes) {
  auto model = parse("g (int8[2] x, int64[2] s) => (int8[] y) { y = Reshape(x, s) }");
  EXPECT_THAT(refusal(model),
              HasSubstr("(Reshape): a shape or a mode depends on the value of input 's'"));

  hal::Tensor x{{TENON_TYPE_I8, {2}}, std::vector<std::byte>(2)};
  hal::Tensor s{{TENON_TYPE_I64, {2}}, std::vector<std::byte>(16)};
  s.data[0] = std::byte{2};
  s.data[8] = std::byte{1};
  OwningOpRef<ModuleOp> module = load(model, {{"x", {2}, &x}, {"s", {2}, &s}});
  ASSERT_TRUE(module);
  auto function = module->lookupSymbol<func::FuncOp>("main");
  EXPECT_FALSE(function.getArgAttr(0, tn::kSpecializedAttribute));
  EXPECT_EQ(function.getArgAttr(1, tn::kSpecializedAttribute),
            Builder(&context_).getI64TensorAttr({2, 1}));
}

TEST_F(Importer, RefusesFilesThatAreNoModels) {
  onnx::ModelProto model = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }");
  std::string bytes = model.SerializeAsString();
  for (size_t size = 2; size < bytes.size(); ++size)
    EXPECT_THAT(refusalOfFile(write("cut", bytes.substr(0, size))), HasSubstr("is truncated"));
  EXPECT_THAT(refusalOfFile(write("blank", "")), HasSubstr("is empty"));
  EXPECT_THAT(refusalOfFile(write("text", "some words")), HasSubstr("is not an ONNX model"));
  EXPECT_THAT(refusalOfFile(write("pointer", "version https://git-lfs")), HasSubstr("Git LFS"));
  EXPECT_THAT(refusalOfFile(folder_ / "absent"), HasSubstr("No such file"));
  EXPECT_THAT(refusalOfFile(folder_), HasSubstr("Is a directory"));

  model.mutable_opset_import(0)->set_version(1000);
  EXPECT_THAT(refusal(model), HasSubstr("uses opset 1000, and the newest supported is"));
  model.mutable_opset_import(0)->set_domain("other");
  EXPECT_THAT(refusal(model), HasSubstr("does not state their opset"));
}

TEST_F(Importer, ReadsExternalDataOnlyFromTheModelsFolder) {
  auto external = [](const std::string &file, const std::string &offset = "0") {
    auto model = parse("g () => (int16[2] y) <int16[2] w = {0, 0}> { y = Neg(w) }");
    onnx::TensorProto &weight = *model.mutable_graph()->mutable_initializer(0);
    weight.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto &[key, value] : {std::pair("location", file), std::pair("offset", offset)}) {
      onnx::StringStringEntryProto &entry = *weight.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return model;
  };
  fs::path data = write("data", {9, 1, 0, 2, 0});
  fs::create_symlink(data, folder_ / "link");
  EXPECT_THAT(run(external("link", "1"), {}), ElementsAre(-1, -2));
  for (const char *file : {"../data", "inner/../../data", data.c_str(), ""})
    EXPECT_THAT(refusal(external(file)), HasSubstr("not a file inside the model's folder"));
  EXPECT_THAT(refusal(external("absent")),
              HasSubstr("the external data of tensor 'w': No such file"));
  EXPECT_THAT(refusal(external("data", "2")),
              HasSubstr("it has 5 bytes, and tensor 'w' needs 4 at offset 2"));
  EXPECT_THAT(refusal(external("data", "-1")), HasSubstr("has the invalid offset '-1'"));
}

TEST_F(Importer, RefusesBadWeights) {
  auto model = parse("g () => (float[3] y) <float[3] w = {1, 2}> { y = Identity(w) }");
  onnx::TensorProto &weight = *model.mutable_graph()->mutable_initializer(0);
  EXPECT_THAT(refusal(model), HasSubstr("'w' has 2 elements of data, but float32[3] needs 3"));
  weight.set_raw_data("abc");
  EXPECT_THAT(refusal(model), HasSubstr("'w' has 3 bytes of data, but float32[3] needs 12"));
  weight.set_data_type(onnx::TensorProto::BOOL);
  EXPECT_THAT(refusal(model), HasSubstr("'w' has a boolean that is neither 0 nor 1"));
  weight.set_dims(0, -3);
  EXPECT_THAT(refusal(model), HasSubstr("'w' has the shape -3, which is negative or too large"));
  weight.set_data_type(onnx::TensorProto::STRING);
  EXPECT_THAT(refusal(model), HasSubstr("'w' has the unsupported element type string"));
  model.mutable_graph()->add_sparse_initializer();
  EXPECT_THAT(refusal(model), HasSubstr("sparse initializers are not supported"));
}

TEST_F(Importer, RefusesBadSignatures) {
  EXPECT_THAT(refusal(parse("g (string[1] x) => (string[1] x) {}")),
              HasSubstr("input 'x' has the unsupported element type string"));
  onnx::ModelProto sequence = parse("g (float[1] x) => (float[1] x) {}");
  sequence.mutable_graph()->mutable_input(0)->mutable_type()->mutable_sequence_type();
  EXPECT_THAT(refusal(sequence), HasSubstr("input 'x' is not a tensor"));
  EXPECT_THAT(refusal(parse("g (float[] x) => (float[] x) {}")),
              HasSubstr("has no declared shape"));
  EXPECT_THAT(refusal(parse("g (float[1] x) => () {}")), HasSubstr("the model has no outputs"));
}

TEST_F(Importer, RefusesBadNodes) {
  const std::pair<const char *, const char *> cases[] = {
      {"a = Foo(m) b = Foo(a) y = vendor.Relu(b)",
       "unsupported ops: Foo (node 'a' and 1 more), vendor.Relu (node 'y')"},
      {"y = Relu(z)", "node 'y' (Relu): 'z' is not defined"},
      {"a = Relu(y) y = Relu(a)", "'y' is used before node 'y' defines it"},
      {"y = Relu(m) y = Relu(m)", "'y' is defined twice"},
      {"y = Relu(two)", "output 'y' is declared as float32, but computed as int64"},
      {"y = Add(m)", "the required input 1 is missing"},
      {"y = Relu(m, m)", "input 1 ('m') is not supported"},
      {"y, z = Relu(x)", "output 1 ('z') is not supported"},
      {"y = Relu<leak = 1>(m)", "attribute 'leak' is not supported"},
      {"y = Elu<alpha = 1>(m)", "attribute 'alpha' must be of type FLOAT, but is of type INT"},
      {"y = Gelu<approximate = \"fast\">(m)", "is 'fast', and the supported values are none, tanh"},
      {"y = Add(m, x)", "the shapes 2x3 and 1x2x4 do not broadcast"},
      {"y = Add(m, two)", "different element types, float32 and int64"},
      {"y = Exp(two)", "'exp' is not defined on int64"},
      {"y = LeakyRelu(two)", "cannot compute with the number 0.01 in int64"},
      {"y = PRelu(m, x)", "the shape 1x2x4 does not broadcast to 2x3"},
      {"y = IsInf(two)", "the input must be a float"},
      {"y = Cast(m)", "the required attribute 'to' is missing"},
      {"y = Cast<to = 14>(m)", "unsupported element type complex64"},
      {"y = Softmax<axis = 2>(m)", "axis 2 is out of range for a tensor of rank 2"},
      {"a = Concat<axis = 0>(two, two) y = ReduceSum(x, a)", "axis 2 is listed twice"},
      {"e = Slice(m, two, two) y = ArgMax(e)", "axis 0 is empty"},
      {"y = GlobalMaxPool(two)", "the input needs batch and channel axes"},
      {"y = LayerNormalization<stash_type = 16>(m, m)", "only float32 is supported"},
      {"y = GroupNormalization<num_groups = 2>(m, m, m)", "must divide the 3 channels"},
      {"y = BatchNormalization<spatial = 0>(m, m, m, m, m)", "attribute 'spatial' is 0"},
      {"y = LRN(m)", "attribute 'size' is 0"},
      {"y = MatMul(m, m)", "axes [1] and [0] must have the same sizes"},
      {"s = Size(m) y = MatMul(s, s)", "the operands cannot be scalars"},
      {"y = Gemm(m, x)", "the operands must be matrices"},
      {"y = Conv(x, m)", "need one rank of at least 3"},
      {"y = Conv<group = 2>(x, x)", "does not fit 2 input channels in 2 groups"},
      {"y = Conv<kernel_shape = [3]>(x, x)", "'kernel_shape' is 3, but the filter's is 4"},
      {"y = Conv<strides = [0]>(x, x)", "'strides' is [0]"},
      {"y = Conv<auto_pad = \"VALID\", pads = [1, 1]>(x, x)", "cannot be used together"},
      {"y = MaxPool<kernel_shape = [1]>(m)", "needs batch, channel and spatial axes"},
      {"y = AveragePool<kernel_shape = [5]>(x)", "does not fit a dimension of size 4"},
      {"y = Reshape(m, two)", "cannot reshape 2x3 to 2"},
      {"y = Reshape(m, m)", "input 'm' must be a list of integers"},
      {"y = Squeeze(x, two)", "cannot squeeze axis 2, whose size is 4"},
      {"y = Unsqueeze(x)", "the required axes are missing"},
      {"y = Tile(m, two)", "1 repeats do not fit a tensor of rank 2"},
      {"y = Concat(m, m)", "the required attribute 'axis' is missing"},
      {"y = DepthToSpace<blocksize = 2>(x)", "into blocks of size 2"},
      {"y = Slice(m)", "the required starts or ends are missing"},
      {"s = Shape(m) y = Slice(m, two, s)", "must have the same length"},
      {"z = Sub(two, two) y = Slice(m, z, two, z, z)", "a step cannot be 0"},
      {"y = Split<axis = 1>(m, two)", "cannot split 3 elements into 1 parts of sizes [2]"},
      {"y = Split<num_outputs = 2>(m)", "does not match the 1 outputs"},
      {"y = Pad(m, two)", "the pads [2] do not fit 2 axes"},
      {"s = Shape(m) p = Neg(s) y = Pad(two, p)", "remove more than all of axis 0"},
      {"y = Gather(m, two)", "index 2 is out of range for an axis of size 2"},
      {"y = Gather(m, m)", "the indices must be int32 or int64"},
      {"y = GatherElements(m, two)", "indices of shape 1 do not fit data of shape 2x3"},
      {"y = GatherND<batch_dims = 1>(m, two)", "indices of shape 1 do not fit data of shape 2x3"},
      {"y = Constant<value_string = \"a\">()", "must be a dense tensor or numbers"},
      {"s = Neg(two) y = ConstantOfShape(s)", "the shape -2 is negative or too large"},
      {"z = Sub(two, two) y = Range(z, two, z)", "has no end"},
      {"s = Constant<value_ints = [9999999999]>() a = Expand(two, s) b = ReduceSum(a) y = "
       "Reshape(m, b)",
       "too large to evaluate"},
      {"y = EyeLike(x)", "the input must be a matrix"},
      {"y = Trilu(two)", "the input must hold matrices"}};
  std::string start = "g (float[2,3] m, float[1,2,4] x) => (float[] y) <int64[1] two = {2}> {";
  for (auto [nodes, message] : cases)
    EXPECT_THAT(refusal(parse(start + nodes + "}")), HasSubstr(message)) << nodes;
}

TEST_F(Importer, RefusesBadLayers) {
  const std::pair<const char *, const char *> cases[] = {
      {"y = Resize(m)", "exactly one of the scales and the sizes"},
      {"y = Resize(m, , two)", "must be 2 positive numbers"},
      {"y = Resize(m, , , two)", "the sizes [2] do not fit 2 axes"},
      {"e = Slice(two, two, two) y = Resize(e, , , two)", "cannot resize axis 0 from 0 to 2"},
      {"y = Resize<coordinate_transformation_mode = \"tf_crop_and_resize\">(two, , , two)",
       "needs a start and an end for each of 1 axes"},
      {"y = Resize<coordinate_transformation_mode = \"tf_crop_and_resize\">(two, , two)",
       "supported only with sizes"},
      {"y = Attention(m, m, m)", "must have 3 or 4 axes"},
      {"y = Attention<q_num_heads = 3>(x, x, x)", "'q_num_heads' must divide the 4 features"},
      {"y = Attention<q_num_heads = 1, kv_num_heads = 2>(x, x, x)", "do not fit together"},
      {"y = Attention<qk_matmul_output_mode = 4>(image, image, image)", "must be from 0 to 3"},
      {"y = Attention<is_causal = 1>(image, image, image, , image, image, two)",
       "needs as many queries as keys"},
      {"y = RotaryEmbedding<rotary_embedding_dim = 3>(image, x, x)",
       "cannot rotate 3 of a head's 4"},
      {"y = RotaryEmbedding(image, x, x)", "does not hold 2 angles"},
      {"y = Einsum(m)", "'equation' is missing"},
      {"y = Einsum<equation = \"i1\">(m)", "must be letters and at most one ellipsis"},
      {"y = Einsum<equation = \"ij,jk\">(m)", "has 2 operands, but the node has 1"},
      {"y = Einsum<equation = \"ijk...\">(m)", "does not fit float32[2x3]"},
      {"y = Einsum<equation = \"ii\">(m)", "axes of sizes 2 and 3 one label"},
      {"y = Einsum<equation = \"ij->k\">(m)", "must have distinct labels"},
      {"y = ConvTranspose(x, x)", "does not fit an input of shape 1x2x4"},
      {"y = ConvTranspose<kernel_shape = [1, 1]>(image, image)", "but the filter's is 2x4"},
      {"y = ConvTranspose<pads = [9, 0, 0, 0]>(image, image)", "remove more than all of axis 2"},
      {"y = Col2Im(x, two, two)", "does not hold blocks of 2 at 1 positions"},
      {"y = GlobalLpPool<p = 0>(x)", "'p' is 0, but must be positive"},
      {"y = LpNormalization<p = 3>(x)", "must be 1 or 2"},
      {"y = NegativeLogLikelihoodLoss(m, two)", "the labels must be integers of shape 2"},
      {"s = Shape(m) y = SoftmaxCrossEntropyLoss(m, s, m)", "the weights must have shape 3"},
      {"t = Equal(two, two) y = Dropout(m, , t)", "only with a ratio of 0"},
      {"y = Atan(two)", "the input must be a float"},
      {"y = BitShift(two, two)", "must have one unsigned type"},
      {"u = Cast<to = 2>(two) y = BitShift(u, u)", "'direction' is missing"},
      {"y = CenterCropPad(m, two)", "the sizes [2] do not fit 2 axes"},
      {"y = ReverseSequence<time_axis = 2>(x, two)", "must be the input's first two"},
      {"y = GridSample(image, image)", "does not fit the input"},
      {"i = Cast<to = 6>(image) g = Transpose<perm = [0, 1, 3, 2]>(image) y = GridSample(i, g)",
       "only the mode 'nearest' can sample int32"},
      {"y = AffineGrid(x, two)", "do not fit the size [2]"},
      {"y = RoiAlign(image, m, two)", "batch indices of 1 do not fit"},
      {"y = DeformConv<group = 2>(x, x, x)", "in 2 groups and 1 offset groups does not fit"},
      {"y = DeformConv(x, x, x)", "the offsets must have shape 1x4x1"},
      {"y = DFT(m)", "axis 1 of float32[2x3] is not a signal"},
      {"y = DFT(x)", "the last axis must have size 1 or 2"},
      {"t = Transpose<perm = [0, 2, 1]>(x) y = DFT<onesided = 1>(t)", "no one-sided spectrum"},
      {"t = Transpose(x) n = Neg(two) y = DFT(t, n)", "the length is -2"},
      {"y = STFT(m, two)", "the signal must be floats with 3 axes"},
      {"y = STFT(x, two, m)", "frames of 6 samples in steps of 2 do not fit"},
      {"n = Neg(two) y = MelWeightMatrix(n, two, two, two, two)", "cannot make -2 bands"},
      {"y = MelWeightMatrix(two, two, two, two, two)", "the edges 2.00 and 2.00 must increase"}};
  std::string start = "g (float[2,3] m, float[1,2,4] x, float[1,1,2,4] image) => (float[] y) "
                      "<int64[1] two = {2}> {";
  for (auto [nodes, message] : cases)
    EXPECT_THAT(refusal(parse(start + nodes + "}")), HasSubstr(message)) << nodes;
}

} // namespace
} // namespace tenon
