// Loop, Scan and SequenceMap. What their bodies emit is appended to sequences in the loop's state.

#include "core/import/Converters.h"
#include "core/import/Loop.h"
#include "core/import/Sequences.h"
#include "core/import/Subgraphs.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

Data inputsFrom(Node &node, size_t first) {
  Data data;
  for (size_t index = first; index < node.inputCount(); ++index)
    data.push_back(node.datum(index));
  return data;
}

Data withEmptySequences(Data state, size_t size) {
  state.resize(size, Sequence());
  return state;
}

/// `datum` as a scalar of `type`; null if it is omitted.
Value toScalar(Builder &b, const Datum &datum, Type type, StringRef what) {
  if (!isPresent(datum))
    return nullptr;
  const auto *tensor = std::get_if<Value>(&datum);
  if (tensor && elementTypeOf(*tensor) == type && shapeOf(*tensor).elementCount() == 1)
    return b.reshape(*tensor, {});
  (void)b.refuse("{0} must be one {1}, but is {2}", what, describe(type),
                 tensor ? describe(tensor->getType()) : "a sequence");
  return nullptr;
}

/// The next state: the first `carried` of `outputs` replace their data, and the rest are appended.
Data advance(Builder &b, Data state, ArrayRef<Datum> outputs, size_t carried) {
  for (auto [index, datum, output] : llvm::enumerate(state, outputs)) {
    if (index < carried)
      datum = output;
    else if (isTensor(output))
      datum = append(b, std::move(datum), std::get<Value>(output));
    else
      (void)b.refuse("what the body gives for output {0} must be a tensor", index);
  }
  return state;
}

Outputs convertLoop(Node &node, Builder &b) {
  Type boolean = b.ops().getI1Type();
  Value tripCount = toScalar(b, node.datum(0), b.ops().getI64Type(), "the trip count");
  Value condition = toScalar(b, node.datum(1), boolean, "the condition");
  if (!tripCount && !condition)
    return b.refuse("a loop with neither a trip count nor a condition never ends");
  Data initial = inputsFrom(node, 2);
  size_t carried = initial.size();
  size_t outputCount = std::max(node.outputCount(), carried);
  onnx::GraphProto *body = node.graph("body", 2 + carried, 1 + outputCount);

  auto iterate = [&](Value number, Data state) -> Step {
    Data inputs = {number, b.scalar(boolean, 1)};
    llvm::append_range(inputs, ArrayRef(state).take_front(carried));
    FailureOr<Data> outputs = node.subgraphs().convert(*body, std::move(inputs));
    if (failed(outputs))
      return {};
    // The specification ignores the body's condition if the node has none.
    return {advance(b, std::move(state), ArrayRef(*outputs).drop_front(), carried),
            condition ? toScalar(b, outputs->front(), boolean, "the body's condition") : nullptr};
  };
  FailureOr<Data> results =
      buildLoop(node, b, {tripCount, condition, withEmptySequences(initial, outputCount), iterate});
  if (failed(results))
    return failure();
  for (Datum &collected : llvm::drop_begin(*results, carried))
    collected = stack(node, b, collected);
  return Outputs::of(std::move(*results));
}

/// A tensor that a Scan reads along its first axis.
struct Scanned {
  Value tensor;
  bool isReversed;
};

/// Gives the last state, and then what was emitted, along the first axis.
SmallVector<Value> scan(Node &node, Builder &b, onnx::GraphProto &body, ArrayRef<Value> initial,
                        ArrayRef<Scanned> scanned, Extent length) {
  auto iterate = [&](Value number, Data state) -> Step {
    Data inputs(ArrayRef(state).take_front(initial.size()));
    for (auto [tensor, isReversed] : scanned) {
      Value index = isReversed ? b.map(Sub, {length - 1, number}) : number;
      inputs.push_back(rowOf(b, tensor, index));
    }
    FailureOr<Data> outputs = node.subgraphs().convert(body, std::move(inputs));
    return {failed(outputs) ? Data() : advance(b, std::move(state), *outputs, initial.size())};
  };
  Data state = withEmptySequences(Data(initial.begin(), initial.end()), node.outputCount());
  FailureOr<Data> last = buildLoop(node, b, {b.valueOf(length), nullptr, state, iterate});
  if (failed(last))
    return {};

  SmallVector<Value> results;
  for (auto [index, datum] : llvm::enumerate(*last)) {
    if (index < initial.size() && !isTensor(datum)) {
      (void)b.refuse("what the body gives for output {0} must be a tensor", index);
      return {};
    }
    results.push_back(index < initial.size() ? std::get<Value>(datum) : stack(node, b, datum));
  }
  return results;
}

/// An attribute with an entry for each of `count` inputs or outputs, which default to 0.
Sizes listFor(Node &node, Builder &b, StringRef name, size_t count) {
  Sizes list = node.integers(name).value_or(Sizes(count, 0));
  if (list.size() != count)
    (void)b.refuse("attribute '{0}' must have {1} entries, but has {2}", name, count, list.size());
  list.resize(count);
  return list;
}

/// The size that all of `tensors` have along `axis`.
FailureOr<Extent> commonSize(Builder &b, ArrayRef<Value> tensors, int64_t axis, StringRef what) {
  for (Value tensor : tensors) {
    if (rankOf(tensor) <= axis)
      return b.refuse("an input of rank {0} has no {1}", rankOf(tensor), what);
    if (!b.requireEqual(shapeOf(tensor)[axis], shapeOf(tensors.front())[axis]))
      return b.refuse("the inputs differ in their {0}: {1} and {2}", what,
                      shapeOf(tensors.front())[axis], shapeOf(tensor)[axis]);
  }
  return shapeOf(tensors.front())[axis];
}

Outputs scanAlongAxes(Node &node, Builder &b, onnx::GraphProto &body, ArrayRef<Value> initial,
                      SmallVector<Value> sources) {
  size_t emitted = node.outputCount() - initial.size();
  Sizes inputAxes = listFor(node, b, "scan_input_axes", sources.size());
  Sizes inputDirections = listFor(node, b, "scan_input_directions", sources.size());
  Sizes outputAxes = listFor(node, b, "scan_output_axes", emitted);
  Sizes outputDirections = listFor(node, b, "scan_output_directions", emitted);

  SmallVector<Scanned> scanned;
  for (auto [source, axis, direction] : llvm::zip_equal(sources, inputAxes, inputDirections)) {
    source = b.moveAxis(source, node.axis(axis, rankOf(source)).value_or(0), 0);
    scanned.push_back({source, direction != 0});
  }
  FailureOr<Extent> length = commonSize(b, sources, 0, "length");
  if (failed(length))
    return failure();
  SmallVector<Value> results = scan(node, b, body, initial, scanned, *length);
  if (b.hasFailed())
    return failure();
  for (auto [result, axis, direction] :
       llvm::zip_equal(llvm::drop_begin(results, initial.size()), outputAxes, outputDirections)) {
    if (direction != 0)
      result = b.slice(result, 0, *length - 1, *length, -1);
    result = b.moveAxis(result, 0, node.axis(axis, rankOf(result)).value_or(0));
  }
  return results;
}

/// Opset 8 scans each entry of a batch for a length of its own, and pads what is emitted.
Outputs scanBatch(Node &node, Builder &b, onnx::GraphProto &body, ArrayRef<Value> initial,
                  ArrayRef<Value> sources) {
  Value lengths = node.input(0);
  Sizes directions = listFor(node, b, "directions", sources.size());
  FailureOr<Extent> batch = commonSize(b, node.inputs(), 0, "batch size");
  FailureOr<Extent> longest = commonSize(b, sources, 1, "length");
  if (failed(batch) || failed(longest))
    return failure();

  auto scanEntry = [&](Value entry, Data state) -> Step {
    Extent length = *longest;
    if (lengths)
      length = b.bind(b.clamp(rowOf(b, lengths, entry), 0.0, *longest), 0, longest->bound());
    auto entryOf = [&](Value tensor) { return rowOf(b, tensor, entry); };
    SmallVector<Scanned> scanned;
    for (auto [source, direction] : llvm::zip_equal(sources, directions))
      scanned.push_back({entryOf(source), direction != 0});
    SmallVector<Value> results =
        scan(node, b, body, llvm::map_to_vector(initial, entryOf), scanned, length);
    if (b.hasFailed())
      return {};
    for (Value &result : llvm::drop_begin(results, initial.size())) {
      Shape padded = Shape(*longest) + shapeOf(result).dropFirst();
      result = b.conform(lengths ? b.fillPastExtent(result, 0, 0.0) : result, padded);
    }
    return {advance(b, std::move(state), Data(results.begin(), results.end()), 0)};
  };
  FailureOr<Data> entries = buildLoop(
      node, b, {b.valueOf(*batch), nullptr, Data(node.outputCount(), Sequence()), scanEntry});
  if (failed(entries))
    return failure();
  for (Datum &output : *entries)
    output = stack(node, b, output);
  return Outputs::of(std::move(*entries));
}

Outputs convertScan(Node &node, Builder &b) {
  bool isBatched = node.opset() < 9;
  size_t first = isBatched ? 1 : 0;
  SmallVector<Value> inputs;
  for (size_t index = first; index < node.inputCount(); ++index)
    if (succeeded(node.require(index)))
      inputs.push_back(node.input(index));
  int64_t scanned = node.integer("num_scan_inputs").value_or(0);
  if (scanned < 1 || scanned > std::ssize(inputs))
    return b.refuse("attribute 'num_scan_inputs' must be from 1 to {0}, but is {1}", inputs.size(),
                    scanned);
  ArrayRef<Value> initial = ArrayRef(inputs).drop_back(scanned);
  if (node.outputCount() < initial.size())
    return b.refuse("there must be an output for each of the {0} states", initial.size());
  onnx::GraphProto *body = node.graph("body", inputs.size(), node.outputCount());
  if (b.hasFailed())
    return failure();
  SmallVector<Value> sources(ArrayRef(inputs).take_back(scanned));
  return isBatched ? scanBatch(node, b, *body, initial, sources)
                   : scanAlongAxes(node, b, *body, initial, sources);
}

Outputs convertSequenceMap(Node &node, Builder &b) {
  Data sources = inputsFrom(node, 0);
  Extent length = extentOf(node, b, sources.front());
  for (const Datum &source : llvm::drop_begin(sources))
    if (isSequence(source) && !b.requireEqual(extentOf(node, b, source), length))
      return b.refuse("the sequences differ in length");
  onnx::GraphProto *body = node.graph("body", sources.size(), node.outputCount());

  auto iterate = [&](Value number, Data state) -> Step {
    Data inputs = sources;
    for (Datum &input : inputs)
      if (isSequence(input))
        input = tensorAt(node, b, input, number);
    if (b.hasFailed())
      return {};
    FailureOr<Data> outputs = node.subgraphs().convert(*body, std::move(inputs));
    return {failed(outputs) ? Data() : advance(b, std::move(state), *outputs, 0)};
  };
  FailureOr<Data> results = buildLoop(
      node, b, {b.valueOf(length), nullptr, Data(node.outputCount(), Sequence()), iterate});
  return failed(results) ? failure() : Outputs::of(std::move(*results));
}

} // namespace

void addLoops(Converters &converters) {
  converters["Loop"] = {0, convertLoop, InputKind::Tensor, InputKind::Any};
  converters["Scan"] = {0, convertScan};
  converters["SequenceMap"] = {1, convertSequenceMap, InputKind::Sequence, InputKind::Any};
}

} // namespace tenon::importer
