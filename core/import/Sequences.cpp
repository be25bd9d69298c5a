#include "core/import/Sequences.h"

#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

int64_t widthOf(RankedTensorType element) {
  return element.getNumElements();
}

bool areAlike(ValueRange tensors) {
  return !tensors.empty() && llvm::all_equal(tensors.getTypes());
}

Value toRows(Builder &b, const Sequence &sequence, RankedTensorType element) {
  if (sequence.whole)
    return b.view(sequence.whole, {std::ssize(sequence.tensors), widthOf(element)});
  auto toRow = [&](Value tensor) { return b.view(tensor, {1, widthOf(element)}); };
  return b.concat(llvm::map_to_vector(sequence.tensors, toRow), 0);
}

} // namespace

LogicalResult checkAlike(Builder &b, Type element, Type other) {
  if (element == other)
    return success();
  return b.refuse("tensors that are collected at run time must be alike, but are {0} and {1}",
                  describe(element), describe(other));
}

FailureOr<RankedTensorType> typeOfTensors(Builder &b, const Datum &sequence) {
  if (const auto *stack = std::get_if<Stack>(&sequence))
    return stack->element;
  const std::vector<Value> &tensors = std::get<Sequence>(sequence).tensors;
  if (tensors.empty())
    return RankedTensorType();
  for (Value tensor : tensors)
    if (failed(checkAlike(b, tensors.front().getType(), tensor.getType())))
      return failure();
  return cast<RankedTensorType>(tensors.front().getType());
}

Stack toStack(Builder &b, const Datum &sequence, RankedTensorType element, int64_t room) {
  Shape matrix = {room, widthOf(element)};
  if (const auto *stack = std::get_if<Stack>(&sequence)) {
    Stack resized = *stack;
    resized.rows = b.conform(stack->rows, matrix);
    return resized;
  }
  const auto &listed = std::get<Sequence>(sequence);
  Value rows = listed.tensors.empty() ? b.broadcastTo(b.scalar(element.getElementType(), 0), matrix)
                                      : b.conform(toRows(b, listed, element), matrix);
  return {element, rows, lengthOf(b, sequence), 0, std::ssize(listed.tensors)};
}

Stack unstack(Builder &b, Value whole) {
  Extent length = shapeOf(whole).front();
  RankedTensorType element = tn::tensorOf(shapeOf(whole).dropFirst(), elementTypeOf(whole));
  return {element, b.view(whole, {length.bound(), widthOf(element)}), b.valueOf(length), 0,
          length.bound()};
}

Value stack(Node &node, Builder &b, const Datum &sequence) {
  RankedTensorType element = typeOfTensors(b, sequence).value_or(nullptr);
  if (!element) {
    (void)b.refuse("the sequence is empty");
    return b.integers({});
  }
  Shape shape = tn::extentsOf(element);
  const auto *listed = std::get_if<Sequence>(&sequence);
  Value rows = listed ? toRows(b, *listed, element) : std::get<Stack>(sequence).rows;
  Extent length = extentOf(node, b, sequence);
  return b.view(b.conform(rows, {length, widthOf(element)}), Shape(length) + shape);
}

Value lengthOf(Builder &b, const Datum &sequence) {
  const auto *stack = std::get_if<Stack>(&sequence);
  if (!stack)
    return b.valueOf(std::ssize(std::get<Sequence>(sequence).tensors));
  return stack->added == 0 ? stack->base : b.map(Add, {stack->base, Extent(stack->added)});
}

Extent extentOf(Node &node, Builder &b, const Datum &sequence) {
  const auto *stack = std::get_if<Stack>(&sequence);
  if (!stack)
    return std::ssize(std::get<Sequence>(sequence).tensors);
  Value length = lengthOf(b, sequence);
  std::optional<Shape> known = node.peekExtents(length);
  return known ? known->front() : b.bind(length, 0, stack->longest);
}

FailureOr<int64_t> checkPosition(Builder &b, int64_t position, int64_t length, int64_t last) {
  if (position < -length || position > last)
    return b.refuse("position {0} is out of range for a sequence of {1} tensors", position, length);
  return position < 0 ? position + length : position;
}

Value tensorAt(Node &node, Builder &b, const Datum &sequence, Value position) {
  const auto *listed = std::get_if<Sequence>(&sequence);
  if (listed && (node.peek(position) || !areAlike(listed->tensors))) {
    std::optional<HostTensor> given = node.evaluate(position, "the position among unlike tensors");
    int64_t length = std::ssize(listed->tensors);
    if (!given)
      return position;
    FailureOr<int64_t> index = checkPosition(b, given->get<int64_t>(0), length, length - 1);
    return failed(index) ? position : listed->tensors[*index];
  }

  std::optional<Shape> known = node.peekExtents(position);
  if (!listed && known && known->isStatic()) {
    std::optional<Shape> length = node.peekExtents(lengthOf(b, sequence));
    int64_t longest = length ? length->front().bound() : std::get<Stack>(sequence).longest;
    (void)checkPosition(b, known->front().bound(), longest, longest - 1);
  }
  RankedTensorType element = typeOfTensors(b, sequence).value_or(nullptr);
  Value rows = listed ? toRows(b, *listed, element) : std::get<Stack>(sequence).rows;
  return b.view(rowOf(b, rows, b.fromStart(position, lengthOf(b, sequence))),
                tn::extentsOf(element));
}

Datum append(Builder &b, Datum sequence, Value tensor) {
  if (auto *listed = std::get_if<Sequence>(&sequence)) {
    listed->tensors.push_back(tensor);
    listed->whole = nullptr;
    return sequence;
  }
  Stack &stack = std::get<Stack>(sequence);
  if (b.hasFailed() || failed(checkAlike(b, stack.element, tensor.getType())))
    return sequence;
  int64_t width = widthOf(stack.element);
  int64_t room = std::max(shapeOf(stack.rows).front().bound(), stack.longest + 1);
  stack.rows =
      b.infer<tn::ScatterOp>(b.conform(stack.rows, {room, width}), b.reshape(lengthOf(b, stack), 1),
                             b.view(tensor, {1, width}), StringAttr());
  ++stack.added;
  ++stack.longest;
  return sequence;
}

Value rowOf(Builder &b, Value x, Value index) {
  if (shapeOf(x).front().bound() == 0)
    return b.broadcastTo(b.scalar(elementTypeOf(x), 0), shapeOf(x).dropFirst());
  return b.infer<tn::GatherOp>(x, index, 0);
}

} // namespace tenon::importer
