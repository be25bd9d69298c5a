// The `tensor` dialect.

#include "core/import/mlir/Raiser.h"
#include "core/tn/Constants.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// A part of a tensor, at known places.
struct Box {
  Sizes starts;
  Sizes sizes;
  Sizes steps;
};

Box boxOf(Raiser &raiser, OffsetSizeAndStrideOpInterface op) {
  return {raiser.sizes(op.getMixedOffsets()), raiser.sizes(op.getMixedSizes()),
          raiser.sizes(op.getMixedStrides())};
}

Value extract(Builder &b, Value tensor, const Box &box) {
  for (auto [axis, start, size, step] : llvm::enumerate(box.starts, box.sizes, box.steps))
    tensor = b.slice(tensor, static_cast<int64_t>(axis), start, size, step);
  return tensor;
}

/// Joins `part` to what lies before and after it along one axis at a time, from the last. So each
/// element is written once.
Value insert(Builder &b, Value part, Value whole, Box box) {
  if (!llvm::all_of(box.steps, [](int64_t step) { return step == 1; }))
    (void)b.refuse("only a slice with strides of 1 can be inserted");
  const Sizes sizes = b.sizesOf(whole);
  part = b.reshape(part, box.sizes);
  for (const size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    const int64_t start = box.starts[axis];
    const int64_t end = start + box.sizes[axis];
    if (start < 0 || end > sizes[axis])
      (void)b.refuse("the slice reaches outside {0}", describe(whole.getType()));
    Values pieces;
    auto keep = [&](int64_t first, int64_t count) {
      box.starts[axis] = first;
      box.sizes[axis] = count;
      if (count > 0)
        pieces.push_back(extract(b, whole, box));
    };
    keep(0, start);
    pieces.push_back(part);
    keep(end, sizes[axis] - end);
    part = b.concat(pieces, static_cast<int64_t>(axis));
    box.starts[axis] = 0;
    box.sizes[axis] = sizes[axis];
  }
  return part;
}

/// Runs a region that takes the indices of each element.
Value generate(Raiser &raiser, Region &region, const Sizes &sizes) {
  Builder &b = raiser.builder();
  const Values indices = llvm::map_to_vector(llvm::seq(std::ssize(sizes)),
                                             [&](int64_t axis) { return b.iota(sizes, axis); });
  const Values yielded = raiser.run(region.front(), indices);
  return yielded.empty() ? Value() : b.broadcastTo(yielded.front(), sizes);
}

Value pad(Raiser &raiser, tensor::PadOp op) {
  Builder &b = raiser.builder();
  const Value source = raiser[op.getSource()];
  const Sizes low = raiser.sizes(op.getMixedLowPad());
  const Sizes high = raiser.sizes(op.getMixedHighPad());
  Sizes sizes = b.sizesOf(source);
  for (auto [size, before, after] : llvm::zip_equal(sizes, low, high))
    size += before + after;
  const Value border = generate(raiser, op.getRegion(), sizes);
  if (b.hasFailed())
    return source;
  if (const TypedAttr value = tn::splatValue(border))
    return b.pad(source, low, high, value);
  return insert(b, source, border, {low, b.sizesOf(source), Sizes(sizes.size(), 1)});
}

Value extractSlice(Raiser &raiser, tensor::ExtractSliceOp op) {
  Builder &b = raiser.builder();
  const Box box = boxOf(raiser, op);
  const llvm::SmallBitVector dropped = op.getDroppedDims();
  Sizes kept;
  for (auto [axis, size] : llvm::enumerate(box.sizes))
    if (!dropped[axis])
      kept.push_back(size);
  return b.reshape(extract(b, raiser[op.getSource()], box), kept);
}

Value extractElement(Raiser &raiser, tensor::ExtractOp op) {
  Builder &b = raiser.builder();
  const Values indices = raiser[op.getIndices()];
  Value tensor = raiser[op.getTensor()];
  if (!llvm::all_of(indices, [&](Value index) { return raiser.peek(index); }))
    return lookUp(b, tensor, indices);
  for (const Value index : indices)
    tensor = b.pick(tensor, 0, raiser.peek(index).value_or(0));
  return tensor;
}

Value collapse(Builder &b, Value tensor, ArrayRef<ReassociationIndices> groups) {
  const Sizes sizes = b.sizesOf(tensor);
  return b.reshape(tensor, llvm::map_to_vector(groups, [&](const ReassociationIndices &group) {
                     return product(ArrayRef(sizes).slice(group.front(), group.size()));
                   }));
}

Value dimension(Raiser &raiser, tensor::DimOp op) {
  Builder &b = raiser.builder();
  const Sizes sizes = b.sizesOf(raiser[op.getSource()]);
  return b.pick(b.integers(sizes), 0, raiser.sizes(OpFoldResult(op.getIndex())).front());
}

Value convert(Raiser &raiser, Operation &op) {
  Builder &b = raiser.builder();
  const Values operands = raiser[op.getOperands()];
  auto sizesWith = [&](ValueRange dynamic) {
    const ArrayRef<int64_t> shape = cast<ShapedType>(op.getResultTypes().front()).getShape();
    return raiser.sizes(getMixedValues(shape, dynamic, op.getContext()));
  };
  return TypeSwitch<Operation *, Value>(&op)
      .Case([&](tensor::CastOp) { return operands.front(); })
      .Case([&](tensor::DimOp dim) { return dimension(raiser, dim); })
      .Case([&](tensor::EmptyOp empty) {
        return b.broadcastTo(b.scalar(raisedElementType(empty.getType()), 0),
                             sizesWith(empty.getDynamicSizes()));
      })
      .Case([&](tensor::SplatOp splat) {
        return b.broadcastTo(operands.front(), sizesWith(splat.getDynamicSizes()));
      })
      .Case([&](tensor::GenerateOp each) {
        return generate(raiser, each.getBody(), sizesWith(each.getDynamicExtents()));
      })
      .Case([&](tensor::FromElementsOp) {
        const Values elements =
            llvm::map_to_vector(operands, [&](Value element) { return b.reshape(element, {1}); });
        return elements.empty() ? Value() : b.reshape(b.concat(elements, 0), sizesWith({}));
      })
      .Case([&](tensor::CollapseShapeOp join) {
        return collapse(b, operands.front(), join.getReassociationIndices());
      })
      .Case([&](tensor::ExpandShapeOp split) {
        return b.reshape(operands.front(), raiser.sizes(split.getMixedOutputShape()));
      })
      .Case([&](tensor::ConcatOp concat) {
        return b.concat(operands, static_cast<int64_t>(concat.getDim()));
      })
      .Case([&](tensor::PadOp padding) { return pad(raiser, padding); })
      .Case([&](tensor::ExtractSliceOp slice) { return extractSlice(raiser, slice); })
      .Case([&](tensor::ExtractOp element) { return extractElement(raiser, element); })
      .Case([&](tensor::InsertSliceOp slice) {
        return insert(b, operands[0], operands[1], boxOf(raiser, slice));
      })
      .Case([&](tensor::InsertOp element) {
        const Sizes ones(element.getIndices().size(), 1);
        const Sizes place = raiser.sizes(llvm::to_vector_of<OpFoldResult>(element.getIndices()));
        return insert(b, operands[0], operands[1], {place, ones, ones});
      })
      .Default(Value());
}

} // namespace

Value lookUp(Builder &b, Value tensor, ValueRange indices) {
  const Sizes sizes = b.sizesOf(tensor);
  Value position = b.scalar(b.ops().getI64Type(), 0);
  for (auto [size, index] : llvm::zip(sizes, indices))
    position = b.map(Add, {b.map(Mul, {position, Extent(size)}), index});
  return b.gather(b.reshape(tensor, {product(sizes)}), position, 0);
}

Values raiseTensorOp(Raiser &raiser, Operation &op) {
  const Value result = convert(raiser, op);
  return result ? Values{result} : Values();
}

} // namespace tenon::importer
