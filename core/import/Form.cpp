#include "core/import/Form.h"

#include "core/import/Sequences.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"

using namespace mlir;

namespace tenon::importer {
namespace {

bool isOuter(Builder &b, Extent size, size_t firstInnerSymbol) {
  auto findInner = [&](AffineExpr part) {
    auto symbol = dyn_cast<AffineSymbolExpr>(part);
    return symbol && symbol.getPosition() >= firstInnerSymbol ? WalkResult::interrupt()
                                                              : WalkResult::advance();
  };
  return !size.expression(b.ops().getContext()).walk(findInner).wasInterrupted();
}

Form::Dimension exactly(int64_t size) {
  return {size, size, size};
}

Form formOfTensor(Builder &b, Value tensor, size_t firstInnerSymbol) {
  Form form;
  form.element = elementTypeOf(tensor);
  for (Extent size : shapeOf(tensor))
    form.dimensions.push_back(
        {isOuter(b, size, firstInnerSymbol) ? std::optional(size) : std::nullopt,
         std::max<int64_t>(b.least(size), 0), std::min(b.most(size), size.bound())});
  return form;
}

FailureOr<Form> formOfSequence(Builder &b, const Datum &sequence, size_t firstInnerSymbol) {
  FailureOr<RankedTensorType> element = typeOfTensors(b, sequence);
  if (failed(element))
    return failure();
  auto isOuterSize = [&](Extent size) { return isOuter(b, size, firstInnerSymbol); };
  if (*element && !llvm::all_of(tn::extentsOf(*element), isOuterSize))
    return b.refuse("tensors that are collected at run time must be alike, but are {0}",
                    describe(*element));

  Form form;
  form.isSequence = true;
  form.element = *element;
  if (const auto *stack = std::get_if<Stack>(&sequence)) {
    auto base = dyn_cast_if_present<IntegerAttr>(tn::splatValue(stack->base));
    form.dimensions = {base ? exactly(base.getInt() + stack->added)
                            : Form::Dimension{std::nullopt, 0, stack->longest}};
    form.room = shapeOf(stack->rows).front().bound();
  } else {
    form.dimensions = {exactly(std::ssize(std::get<Sequence>(sequence).tensors))};
  }
  return form;
}

std::string nameOf(const Form &form) {
  if (form.isSequence)
    return "a sequence";
  if (!form.element)
    return "an empty optional";
  return llvm::formatv("{0} of rank {1}", describe(form.element), form.dimensions.size());
}

Value takeFirst(ValueRange &values) {
  return std::exchange(values, values.drop_front()).front();
}

} // namespace

bool isSame(const Datum &lhs, const Datum &rhs) {
  if (lhs.index() != rhs.index())
    return false;
  if (const auto *tensor = std::get_if<Value>(&lhs))
    return *tensor == std::get<Value>(rhs);
  if (const auto *sequence = std::get_if<Sequence>(&lhs))
    return sequence->tensors == std::get<Sequence>(rhs).tensors;
  auto parts = [](const Stack &stack) { return std::tie(stack.rows, stack.base, stack.added); };
  return parts(std::get<Stack>(lhs)) == parts(std::get<Stack>(rhs));
}

FailureOr<Form> Form::of(Builder &b, const Datum &datum, size_t firstInnerSymbol) {
  if (importer::isSequence(datum))
    return formOfSequence(b, datum, firstInnerSymbol);
  return isPresent(datum) ? formOfTensor(b, std::get<Value>(datum), firstInnerSymbol) : Form();
}

FailureOr<Form> Form::join(Builder &b, const Form &lhs, const Form &rhs) {
  if (lhs.isSequence != rhs.isSequence || lhs.dimensions.size() != rhs.dimensions.size() ||
      (!lhs.isSequence && lhs.element != rhs.element))
    return b.refuse("a value may be {0} or {1}", nameOf(lhs), nameOf(rhs));
  if (lhs.element && rhs.element && failed(checkAlike(b, lhs.element, rhs.element)))
    return failure();

  Form joined = lhs;
  joined.element = lhs.element ? lhs.element : rhs.element;
  joined.room = std::max(lhs.room, rhs.room);
  for (auto [dimension, other] : llvm::zip_equal(joined.dimensions, rhs.dimensions))
    dimension = {dimension.shared == other.shared ? other.shared : std::nullopt,
                 std::min(dimension.least, other.least), std::max(dimension.most, other.most)};
  return joined;
}

void Form::pack(Builder &b, const Datum &datum, SmallVectorImpl<Value> &values) const {
  if (!element)
    return;
  if (isSequence) {
    int64_t rows = std::max(room, dimensions.front().most);
    values.push_back(toStack(b, datum, cast<RankedTensorType>(element), rows).rows);
    if (!dimensions.front().shared)
      values.push_back(lengthOf(b, datum));
    return;
  }

  Value tensor = std::get<Value>(datum);
  auto roomFor = [](const Dimension &size) { return size.shared.value_or(size.most); };
  values.push_back(b.conform(tensor, llvm::map_to_vector(dimensions, roomFor)));
  for (auto [dimension, size] : llvm::zip_equal(dimensions, shapeOf(tensor)))
    if (!dimension.shared)
      values.push_back(b.valueOf(size));
}

Datum Form::unpack(Builder &b, ValueRange &values) const {
  if (!element)
    return isSequence ? Datum(Sequence()) : Datum();
  Value storage = takeFirst(values);
  if (isSequence) {
    const Dimension &length = dimensions.front();
    return Stack{cast<RankedTensorType>(element), storage,
                 length.shared ? b.valueOf(*length.shared) : takeFirst(values), 0, length.most};
  }

  Shape shape;
  for (const auto &[shared, least, most] : dimensions)
    shape.push_back(shared ? *shared : b.bind(takeFirst(values), least, most));
  return b.conform(storage, shape);
}

} // namespace tenon::importer
