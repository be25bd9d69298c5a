// Sequences and optionals. Only the tensors in them reach the compiled model.

#include "core/import/Converters.h"
#include "core/import/Sequences.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

constexpr int64_t kLongestSequence = 1 << 14;

LogicalResult checkLength(Builder &b, int64_t length) {
  if (length <= kLongestSequence)
    return success();
  return b.refuse("a sequence of {0} tensors is longer than the limit of {1}", length,
                  kLongestSequence);
}

Outputs sequenceOf(Builder &b, std::vector<Value> tensors, Value whole = nullptr) {
  if (failed(checkLength(b, std::ssize(tensors))))
    return failure();
  for (Value tensor : tensors)
    if (elementTypeOf(tensor) != elementTypeOf(tensors.front()))
      return b.refuse("a sequence cannot hold both {0} and {1}",
                      describe(elementTypeOf(tensors.front())), describe(elementTypeOf(tensor)));
  return Outputs::of({Sequence{std::move(tensors), whole}});
}

/// Input `index` as an int64 scalar; null if it is omitted.
Value positionOf(Node &node, Builder &b, size_t index) {
  Value position = node.input(index);
  if (position && (isFloat(position) || shapeOf(position).elementCount() != 1))
    (void)b.refuse("the position must be one integer");
  return position ? b.cast(b.reshape(position, {}), b.ops().getI64Type()) : nullptr;
}

/// The value of `position`, from 0 to `last`, which is also the default.
FailureOr<int64_t> indexOf(Node &node, Builder &b, Value position, int64_t length, int64_t last) {
  std::optional<HostTensor> given =
      position ? node.evaluate(position, "the position") : std::nullopt;
  if (b.hasFailed())
    return failure();
  return checkPosition(b, given ? given->get<int64_t>(0) : last, length, last);
}

Value rowNumbers(Builder &b, const Stack &stack) {
  return b.iota(shapeOf(stack.rows).front(), 0);
}

Stack insertInto(Builder &b, const Stack &stack, Value tensor, Value position) {
  auto longer = std::get<Stack>(append(b, stack, tensor));
  if (!position)
    return longer;
  position = b.fromStart(position, lengthOf(b, stack));
  Value row = rowNumbers(b, longer);
  Value moved =
      b.map(Select, {b.map(Eq, {row, position}), lengthOf(b, stack), b.map(Sub, {row, 1.0})});
  longer.rows = b.gather(longer.rows, b.map(Select, {b.map(Lt, {row, position}), row, moved}), 0);
  return longer;
}

Stack eraseFrom(Builder &b, Stack stack, Value position) {
  b.check(b.map(Gt, {lengthOf(b, stack), 0.0}), "the sequence is empty");
  if (position && stack.longest > 0) {
    Value row = rowNumbers(b, stack);
    Value stays = b.map(Lt, {row, b.fromStart(position, lengthOf(b, stack))});
    stack.rows = b.gather(stack.rows, b.map(Select, {stays, row, b.map(Add, {row, 1.0})}), 0);
  }
  --stack.added;
  stack.longest = std::max<int64_t>(stack.longest - 1, 0);
  return stack;
}

Outputs convertSequenceEmpty(Node &node, Builder &b) {
  // The first tensor to be inserted decides the type.
  node.ignore("dtype");
  return sequenceOf(b, {});
}

Outputs convertSequenceConstruct(Node &node, Builder &b) {
  SmallVector<Value> tensors = node.inputs();
  return sequenceOf(b, {tensors.begin(), tensors.end()});
}

Outputs convertSequenceLength(Node &node, Builder &b) {
  return b.valueOf(extentOf(node, b, node.datum(0)));
}

Outputs convertSequenceAt(Node &node, Builder &b) {
  return tensorAt(node, b, node.datum(0), positionOf(node, b, 1));
}

Outputs convertSequenceInsert(Node &node, Builder &b) {
  Value position = positionOf(node, b, 2);
  if (const auto *stack = std::get_if<Stack>(&node.datum(0)))
    return Outputs::of({insertInto(b, *stack, node.input(1), position)});
  std::vector<Value> tensors = std::get<Sequence>(node.datum(0)).tensors;
  FailureOr<int64_t> index = indexOf(node, b, position, std::ssize(tensors), std::ssize(tensors));
  if (failed(index))
    return failure();
  tensors.insert(tensors.begin() + *index, node.input(1));
  return sequenceOf(b, std::move(tensors));
}

Outputs convertSequenceErase(Node &node, Builder &b) {
  Value position = positionOf(node, b, 1);
  if (const auto *stack = std::get_if<Stack>(&node.datum(0)))
    return Outputs::of({eraseFrom(b, *stack, position)});
  std::vector<Value> tensors = std::get<Sequence>(node.datum(0)).tensors;
  FailureOr<int64_t> index =
      indexOf(node, b, position, std::ssize(tensors), std::ssize(tensors) - 1);
  if (failed(index))
    return failure();
  tensors.erase(tensors.begin() + *index);
  return sequenceOf(b, std::move(tensors));
}

/// `split` lists the sizes, or is a scalar: the size of all parts but perhaps the last.
FailureOr<Sizes> partSizes(Node &node, Builder &b, int64_t total) {
  Sizes split = node.integerInput(1).value_or(Sizes{1});
  if (b.hasFailed())
    return failure();
  if (node.input(1) && rankOf(node.input(1)) == 1) {
    auto isInRange = [&](int64_t size) { return size >= 0 && size <= total; };
    if (failed(checkLength(b, std::ssize(split))))
      return failure();
    if (!llvm::all_of(split, isInRange) || llvm::sum_of(split) != total)
      return b.refuse("cannot split {0} elements into parts of sizes [{1}]", total,
                      llvm::iterator_range(split));
    return split;
  }

  int64_t size = split.front();
  if (size < 1)
    return b.refuse("cannot split {0} elements into parts of size {1}", total, size);
  if (failed(checkLength(b, llvm::divideCeilSigned(total, size))))
    return failure();
  Sizes sizes(total / size, size);
  if (total % size != 0)
    sizes.push_back(total % size);
  return sizes;
}

/// The parts of `size` along `axis`, which must divide evenly, along a new first axis.
Value partsOf(Builder &b, Value x, int64_t axis, Extent count, int64_t size, bool keepsAxis) {
  if (!keepsAxis)
    return b.moveAxis(x, axis, 0);
  Shape shape = shapeOf(x);
  return b.moveAxis(b.reshape(x, shape.first(axis) + count + size + shape.dropFirst(axis + 1)),
                    axis, 0);
}

Outputs convertSplitToSequence(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(x));
  if (failed(axis))
    return failure();
  // The specification ignores `keepdims` beside a `split`, but PyTorch exports `unbind` with both.
  Value split = node.input(1);
  bool splitsInOnes = !split || (rankOf(split) == 0 && node.integerInput(1) == Sizes{1});
  bool keepsAxis = node.flag("keepdims", true) || !splitsInOnes;
  Extent total = shapeOf(x)[*axis];
  if (splitsInOnes && !total.isStatic())
    return Outputs::of({unstack(b, partsOf(b, x, *axis, total, 1, keepsAxis))});

  FailureOr<Sizes> sizes = partSizes(node, b, b.fixed(total));
  if (failed(sizes))
    return failure();
  Shape squeezed = shapeOf(x).first(*axis) + shapeOf(x).dropFirst(*axis + 1);
  std::vector<Value> parts;
  int64_t start = 0;
  for (int64_t size : *sizes) {
    Value part = b.slice(x, *axis, start, size);
    parts.push_back(keepsAxis ? part : b.reshape(part, squeezed));
    start += size;
  }
  Value whole;
  if (!sizes->empty() && llvm::all_equal(*sizes))
    whole = partsOf(b, x, *axis, std::ssize(*sizes), sizes->front(), keepsAxis);
  return sequenceOf(b, std::move(parts), whole);
}

Outputs concatenateList(Node &node, Builder &b, std::vector<Value> tensors, int64_t given,
                        bool addsAxis) {
  if (tensors.empty())
    return b.refuse("the sequence is empty");
  Shape first = shapeOf(tensors.front());
  FailureOr<int64_t> axis = node.axis(given, std::ssize(first) + addsAxis);
  if (failed(axis))
    return failure();

  if (addsAxis) {
    Shape layer = first.first(*axis) + 1 + first.dropFirst(*axis);
    for (Value &tensor : tensors) {
      if (!b.requireEqual(shapeOf(tensor), first))
        return b.refuse("cannot stack the shapes {0} and {1}", describe(first),
                        describe(shapeOf(tensor)));
      tensor = b.reshape(b.conform(tensor, first), layer);
    }
  }
  return b.concat(tensors, *axis);
}

Outputs convertConcatFromSequence(Node &node, Builder &b) {
  std::optional<int64_t> given = node.integer("axis");
  if (!given)
    return b.refuse("the required attribute 'axis' is missing");
  bool addsAxis = node.flag("new_axis");
  if (const auto *listed = std::get_if<Sequence>(&node.datum(0)))
    return concatenateList(node, b, listed->tensors, *given, addsAxis);

  Value stacked = stack(node, b, node.datum(0));
  Shape joined = shapeOf(stacked).dropFirst();
  FailureOr<int64_t> axis = node.axis(*given, std::ssize(joined) + addsAxis);
  if (failed(axis))
    return failure();
  Value moved = b.moveAxis(stacked, 0, *axis);
  if (addsAxis)
    return moved;
  joined[*axis] = joined[*axis] * shapeOf(stacked).front();
  return b.reshape(moved, joined);
}

Outputs convertIdentity(Node &node, Builder &b) {
  if (node.inputCount() == 0)
    return b.refuse("the required input 0 is missing");
  return Outputs::of({node.datum(0)});
}

Outputs convertOptional(Node &node, Builder & /*b*/) {
  node.ignore("type");
  return Outputs::of({node.datum(0)});
}

Outputs convertOptionalHasElement(Node &node, Builder &b) {
  return b.scalar(b.ops().getI1Type(), isPresent(node.datum(0)));
}

Outputs convertOptionalGetElement(Node &node, Builder &b) {
  if (!isPresent(node.datum(0)))
    return b.refuse("the optional is empty");
  return Outputs::of({node.datum(0)});
}

} // namespace

void addContainers(Converters &converters) {
  converters["ConcatFromSequence"] = {1, convertConcatFromSequence, InputKind::Sequence};
  converters["Identity"] = {0, convertIdentity, InputKind::Any};
  converters["Optional"] = {0, convertOptional, InputKind::Any};
  converters["OptionalGetElement"] = {0, convertOptionalGetElement, InputKind::Any};
  converters["OptionalHasElement"] = {0, convertOptionalHasElement, InputKind::Any};
  converters["SequenceAt"] = {2, convertSequenceAt, InputKind::Sequence};
  converters["SequenceConstruct"] = {1, convertSequenceConstruct};
  converters["SequenceEmpty"] = {0, convertSequenceEmpty};
  converters["SequenceErase"] = {1, convertSequenceErase, InputKind::Sequence};
  converters["SequenceInsert"] = {2, convertSequenceInsert, InputKind::Sequence};
  converters["SequenceLength"] = {1, convertSequenceLength, InputKind::Sequence};
  converters["SplitToSequence"] = {1, convertSplitToSequence};
}

} // namespace tenon::importer
