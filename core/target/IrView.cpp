#include "core/target/IrView.h"

#include "core/target/Types.h"
#include "core/tile/Ops.h"
#include "core/tn/Constants.h"
#include "core/tn/Locations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {
namespace {

Operation *unwrap(const TenonOp *op) {
  return reinterpret_cast<Operation *>(const_cast<TenonOp *>(op));
}
Block *unwrap(const TenonBlock *block) {
  return reinterpret_cast<Block *>(const_cast<TenonBlock *>(block));
}
Value unwrap(const TenonValue *value) {
  return Value::getFromOpaquePointer(value);
}
Type unwrap(const TenonType *type) {
  return Type::getFromOpaquePointer(type);
}
Attribute unwrap(const TenonAttribute *attribute) {
  return Attribute::getFromOpaquePointer(attribute);
}

TenonText toText(StringRef text) {
  return {text.data(), text.size()};
}
TenonIntegers toIntegers(ArrayRef<int64_t> values) {
  return {values.data(), values.size()};
}
const TenonValue *valueAt(ValueRange values, size_t index) {
  return index < values.size() ? toHandle(values[index]) : nullptr;
}

const TenonBlock *opRegion(const TenonOp *handle, size_t index) {
  Operation *op = unwrap(handle);
  if (index >= op->getNumRegions() || op->getRegion(index).empty())
    return nullptr;
  return reinterpret_cast<const TenonBlock *>(&op->getRegion(index).front());
}

void opSourceNode(const TenonOp *op, const TenonSink *sink) {
  SmallVector<StringRef> names;
  for (tn::SourceNode node : tn::sourceNodes(unwrap(op)->getLoc()))
    names.push_back(node.name);
  std::string joined = llvm::join(names, ", ");
  sink->write(sink->context, joined.data(), joined.size());
}

const TenonOp *blockFirstOp(const TenonBlock *block) {
  return unwrap(block)->empty() ? nullptr : toHandle(&unwrap(block)->front());
}

TenonTypeKind typeKind(const TenonType *type) {
  return llvm::TypeSwitch<Type, TenonTypeKind>(unwrap(type))
      .Case([](IndexType) { return TENON_TYPE_KIND_INDEX; })
      .Case<IntegerType, FloatType>([](Type) { return TENON_TYPE_KIND_SCALAR; })
      .Case([](RankedTensorType) { return TENON_TYPE_KIND_TENSOR; })
      .Case([](tile::ViewType) { return TENON_TYPE_KIND_VIEW; })
      .Case([](VectorType) { return TENON_TYPE_KIND_VECTOR; })
      .Default(TenonTypeKind{TENON_TYPE_KIND_OTHER});
}

TenonIntegers typeShape(const TenonType *type) {
  return toIntegers(shapeOf(unwrap(type)).value_or(ArrayRef<int64_t>()));
}

TenonIntegers typeStrides(const TenonType *type) {
  auto view = dyn_cast<tile::ViewType>(unwrap(type));
  return view ? toIntegers(view.getStrides()) : TenonIntegers{};
}

uint32_t typeMemory(const TenonType *type) {
  auto view = dyn_cast<tile::ViewType>(unwrap(type));
  return view ? view.getMemory() : 0;
}

TenonAttributeKind attributeKind(const TenonAttribute *attribute) {
  return llvm::TypeSwitch<Attribute, TenonAttributeKind>(unwrap(attribute))
      .Case([](BoolAttr) { return TENON_ATTRIBUTE_BOOL; })
      .Case([](IntegerAttr) { return TENON_ATTRIBUTE_INTEGER; })
      .Case([](FloatAttr) { return TENON_ATTRIBUTE_FLOAT; })
      .Case([](StringAttr) { return TENON_ATTRIBUTE_STRING; })
      .Case([](DenseI64ArrayAttr) { return TENON_ATTRIBUTE_INTEGERS; })
      .Case([](DictionaryAttr) { return TENON_ATTRIBUTE_DICTIONARY; })
      .Case<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(
          [](Attribute) { return TENON_ATTRIBUTE_ELEMENTS; })
      .Default(TenonAttributeKind{TENON_ATTRIBUTE_OTHER});
}

const TenonType *attributeType(const TenonAttribute *handle) {
  Attribute attribute = unwrap(handle);
  if (!isa<IntegerAttr, FloatAttr, ElementsAttr>(attribute))
    return nullptr;
  return toHandle(cast<TypedAttr>(attribute).getType());
}

int64_t attributeInteger(const TenonAttribute *attribute) {
  auto integer = dyn_cast<IntegerAttr>(unwrap(attribute));
  if (!integer)
    return 0;
  bool isUnsigned = integer.getType().isUnsignedInteger() || isa<BoolAttr>(integer);
  APInt value = integer.getValue();
  return (isUnsigned ? value.zextOrTrunc(64) : value.sextOrTrunc(64)).getSExtValue();
}

double attributeFloat(const TenonAttribute *attribute) {
  auto number = dyn_cast<FloatAttr>(unwrap(attribute));
  return number ? number.getValueAsDouble() : 0;
}

TenonText attributeString(const TenonAttribute *attribute) {
  auto string = dyn_cast<StringAttr>(unwrap(attribute));
  return string ? toText(string.getValue()) : TenonText{};
}

TenonIntegers attributeIntegers(const TenonAttribute *attribute) {
  auto array = dyn_cast<DenseI64ArrayAttr>(unwrap(attribute));
  return array ? toIntegers(array.asArrayRef()) : TenonIntegers{};
}

void writeBits(const APInt &bits, const TenonSink *sink) {
  sink->write(sink->context, bits.getRawData(), llvm::divideCeil(bits.getBitWidth(), 8));
}

void attributeBytes(const TenonAttribute *attribute, const TenonSink *sink) {
  llvm::TypeSwitch<Attribute>(unwrap(attribute))
      .Case([&](IntegerAttr number) { writeBits(number.getValue(), sink); })
      .Case([&](FloatAttr number) { writeBits(number.getValue().bitcastToAPInt(), sink); })
      .Case<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>([&](ElementsAttr elements) {
        AsmResourceBlob blob = tn::constantBytes(elements);
        sink->write(sink->context, blob.getData().data(), blob.getData().size());
      });
}

ArrayRef<NamedAttribute> entriesOf(const TenonAttribute *attribute) {
  auto dictionary = dyn_cast<DictionaryAttr>(unwrap(attribute));
  return dictionary ? dictionary.getValue() : ArrayRef<NamedAttribute>();
}

TenonText attributeEntryName(const TenonAttribute *attribute, size_t index) {
  ArrayRef<NamedAttribute> entries = entriesOf(attribute);
  return index < entries.size() ? toText(entries[index].getName()) : TenonText{};
}

const TenonAttribute *attributeEntryValue(const TenonAttribute *attribute, size_t index) {
  ArrayRef<NamedAttribute> entries = entriesOf(attribute);
  return index < entries.size() ? toHandle(entries[index].getValue()) : nullptr;
}

constexpr TenonIrTable kIrTable = {
    .struct_size = sizeof(TenonIrTable),
    .op_name = [](auto *op) { return toText(unwrap(op)->getName().getStringRef()); },
    .op_operand_count = [](auto *op) -> size_t { return unwrap(op)->getNumOperands(); },
    .op_operand = [](auto *op, size_t index) { return valueAt(unwrap(op)->getOperands(), index); },
    .op_result_count = [](auto *op) -> size_t { return unwrap(op)->getNumResults(); },
    .op_result = [](auto *op, size_t index) { return valueAt(unwrap(op)->getResults(), index); },
    .op_region_count = [](auto *op) -> size_t { return unwrap(op)->getNumRegions(); },
    .op_region = opRegion,
    .op_attributes = [](auto *op) { return toHandle(unwrap(op)->getAttrDictionary()); },
    .op_next = [](auto *op) { return toHandle(unwrap(op)->getNextNode()); },
    .op_source_node = opSourceNode,
    .block_argument_count = [](auto *block) -> size_t { return unwrap(block)->getNumArguments(); },
    .block_argument = [](auto *block,
                         size_t index) { return valueAt(unwrap(block)->getArguments(), index); },
    .block_first_op = blockFirstOp,
    .value_type = [](auto *value) { return toHandle(unwrap(value).getType()); },
    .value_defining_op = [](auto *value) { return toHandle(unwrap(value).getDefiningOp()); },
    .type_kind = typeKind,
    .type_element = [](auto *type) { return toElementType(elementTypeOf(unwrap(type))); },
    .type_shape = typeShape,
    .type_strides = typeStrides,
    .type_memory = typeMemory,
    .attribute_kind = attributeKind,
    .attribute_type = attributeType,
    .attribute_integer = attributeInteger,
    .attribute_float = attributeFloat,
    .attribute_string = attributeString,
    .attribute_integers = attributeIntegers,
    .attribute_bytes = attributeBytes,
    .attribute_entry_count = [](auto *attribute) { return entriesOf(attribute).size(); },
    .attribute_entry_name = attributeEntryName,
    .attribute_entry_value = attributeEntryValue,
};

} // namespace

const TenonIrTable &irTable() {
  return kIrTable;
}

Type elementTypeOf(Type type) {
  if (auto view = dyn_cast<tile::ViewType>(type))
    return view.getElementType();
  return getElementTypeOrSelf(type);
}

std::optional<ArrayRef<int64_t>> shapeOf(Type type) {
  if (auto view = dyn_cast<tile::ViewType>(type))
    return view.getShape();
  if (isa<RankedTensorType, VectorType>(type))
    return cast<ShapedType>(type).getShape();
  return std::nullopt;
}

} // namespace tenon
