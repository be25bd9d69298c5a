// Sequences and optionals. Only the tensors in them reach the compiled model.

#include "core/import/Converters.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

constexpr int64_t kLongestSequence = 1 << 14;

const std::vector<Value> &tensorsOf(Node &node) {
  return std::get<Sequence>(node.datum(0)).tensors;
}

LogicalResult checkLength(Builder &b, int64_t length) {
  if (length <= kLongestSequence)
    return success();
  return b.refuse("a sequence of {0} tensors is longer than the limit of {1}", length,
                  kLongestSequence);
}

Outputs sequenceOf(Builder &b, std::vector<Value> tensors) {
  if (failed(checkLength(b, std::ssize(tensors))))
    return failure();
  for (Value tensor : tensors)
    if (elementTypeOf(tensor) != elementTypeOf(tensors.front()))
      return b.refuse("a sequence cannot hold both {0} and {1}",
                      describe(elementTypeOf(tensors.front())), describe(elementTypeOf(tensor)));
  return Outputs::of({Sequence{std::move(tensors)}});
}

/// Input `index` as a position from 0 to `last`, which is also the default.
FailureOr<int64_t> positionOf(Node &node, Builder &b, size_t index, int64_t last) {
  int64_t length = std::ssize(tensorsOf(node));
  Sizes given = node.integerInput(index).value_or(Sizes{last});
  if (given.size() != 1)
    return b.refuse("the position must be one integer");
  if (given[0] < -length || given[0] > last)
    return b.refuse("position {0} is out of range for a sequence of {1} tensors", given[0], length);
  return given[0] < 0 ? given[0] + length : given[0];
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
  return b.scalar(b.ops().getI64Type(), static_cast<double>(tensorsOf(node).size()));
}

Outputs convertSequenceAt(Node &node, Builder &b) {
  const std::vector<Value> &tensors = tensorsOf(node);
  FailureOr<int64_t> position = positionOf(node, b, 1, std::ssize(tensors) - 1);
  if (failed(position))
    return failure();
  return tensors[*position];
}

Outputs convertSequenceInsert(Node &node, Builder &b) {
  std::vector<Value> tensors = tensorsOf(node);
  FailureOr<int64_t> position = positionOf(node, b, 2, std::ssize(tensors));
  if (failed(position))
    return failure();
  tensors.insert(tensors.begin() + *position, node.input(1));
  return sequenceOf(b, std::move(tensors));
}

Outputs convertSequenceErase(Node &node, Builder &b) {
  std::vector<Value> tensors = tensorsOf(node);
  FailureOr<int64_t> position = positionOf(node, b, 1, std::ssize(tensors) - 1);
  if (failed(position))
    return failure();
  tensors.erase(tensors.begin() + *position);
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

Outputs convertSplitToSequence(Node &node, Builder &b) {
  Value x = node.input(0);
  FailureOr<int64_t> axis = node.axis(node.integer("axis").value_or(0), rankOf(x));
  if (failed(axis))
    return failure();
  FailureOr<Sizes> sizes = partSizes(node, b, b.fixed(shapeOf(x)[*axis]));
  if (failed(sizes))
    return failure();
  bool keepsAxis = node.flag("keepdims", true) || node.input(1);
  Shape squeezed = shapeOf(x);
  squeezed.erase(squeezed.begin() + *axis);

  std::vector<Value> parts;
  int64_t start = 0;
  for (int64_t size : *sizes) {
    Value part = b.slice(x, *axis, start, size);
    parts.push_back(keepsAxis ? part : b.reshape(part, squeezed));
    start += size;
  }
  return sequenceOf(b, std::move(parts));
}

Outputs convertConcatFromSequence(Node &node, Builder &b) {
  std::vector<Value> tensors = tensorsOf(node);
  std::optional<int64_t> given = node.integer("axis");
  if (!given)
    return b.refuse("the required attribute 'axis' is missing");
  if (tensors.empty())
    return b.refuse("the sequence is empty");
  bool stacks = node.flag("new_axis");
  Shape first = shapeOf(tensors.front());
  FailureOr<int64_t> axis = node.axis(*given, std::ssize(first) + stacks);
  if (failed(axis))
    return failure();

  if (stacks) {
    Shape layer = first;
    layer.insert(layer.begin() + *axis, 1);
    for (Value &tensor : tensors) {
      if (shapeOf(tensor) != first)
        return b.refuse("cannot stack the shapes {0} and {1}", describe(first),
                        describe(shapeOf(tensor)));
      tensor = b.reshape(tensor, layer);
    }
  }
  return b.concat(tensors, *axis);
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
