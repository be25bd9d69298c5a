#include "core/target/Faults.h"
#include "core/target/IrView.h"
#include "core/target/RuleFunctions.h"
#include "core/target/Tabulate.h"
#include "core/target/Types.h"
#include "core/tn/Constants.h"
#include "hal/PluginCall.h"

#include <llvm/ADT/StringSet.h>
#include <tenon/sdk/Struct.h>

using namespace mlir;

namespace tenon {
namespace {

SmallVector<TenonRuleArgument> flatten(ArrayRef<PDLValue> values) {
  SmallVector<TenonRuleArgument> arguments;
  for (const PDLValue &value : values) {
    switch (value.getKind()) {
    case PDLValue::Kind::Operation:
      arguments.push_back({.op = toHandle(value.cast<Operation *>())});
      break;
    case PDLValue::Kind::Value:
      arguments.push_back({.value = toHandle(value.cast<Value>())});
      break;
    case PDLValue::Kind::ValueRange:
      for (Value member : value.cast<ValueRange>())
        arguments.push_back({.value = toHandle(member)});
      break;
    case PDLValue::Kind::Type:
      arguments.push_back({.type = toHandle(value.cast<Type>())});
      break;
    case PDLValue::Kind::TypeRange:
      for (Type member : value.cast<TypeRange>())
        arguments.push_back({.type = toHandle(member)});
      break;
    case PDLValue::Kind::Attribute:
      arguments.push_back({.attribute = toHandle(value.cast<Attribute>())});
      break;
    }
  }
  return arguments;
}

/// Receives the attribute that a rewrite returns.
struct Returned {
  Builder builder;
  Attribute attribute;

  static void integer(void *context, int64_t value) {
    auto *self = static_cast<Returned *>(context);
    self->attribute = self->builder.getI64IntegerAttr(value);
  }
  static void real(void *context, double value) {
    auto *self = static_cast<Returned *>(context);
    self->attribute = self->builder.getF64FloatAttr(value);
  }
  static void string(void *context, TenonText value) {
    auto *self = static_cast<Returned *>(context);
    self->attribute = self->builder.getStringAttr(StringRef(value.data, value.size));
  }
  static void integers(void *context, TenonIntegers values) {
    auto *self = static_cast<Returned *>(context);
    self->attribute = self->builder.getDenseI64ArrayAttr({values.data, values.count});
  }
  static TenonStatus constant(void *context, TenonElementType element, TenonIntegers shape,
                              const void *data, size_t size, const TenonSink *error) {
    auto *self = static_cast<Returned *>(context);
    const Type elementType = toMlirType(self->builder.getContext(), element);
    const ArrayRef<int64_t> sizes(shape.data, shape.count);
    if (!elementType || llvm::any_of(sizes, [](int64_t each) { return each < 0; }) ||
        std::cmp_not_equal(llvm::product_of(sizes) * tn::elementBytes(elementType), size)) {
      sdk::write(error, "a constant needs a known element type, and the bytes that fill its shape");
      return TENON_ERROR_INVALID_ARGUMENT;
    }
    self->attribute = tn::denseElements(RankedTensorType::get(sizes, elementType),
                                        {static_cast<const char *>(data), size});
    return TENON_OK;
  }
};

TenonStatus evaluate(const TenonValue *input, const TenonValue *output, const void *samples,
                     size_t size, const TenonSink *results, const TenonSink *error) {
  llvm::Expected<HostTensor> table =
      tabulate(Value::getFromOpaquePointer(input), Value::getFromOpaquePointer(output),
               {static_cast<const char *>(samples), size});
  if (!table) {
    sdk::write(error, toString(table.takeError()));
    return TENON_ERROR_UNSUPPORTED;
  }
  results->write(results->context, table->bytes().data(), table->bytes().size());
  return TENON_OK;
}

llvm::Expected<RuleFunction::Answer> invoke(const TenonCallback &callback, TenonCompiler *compiler,
                                            MLIRContext *context, ArrayRef<PDLValue> values) {
  SmallVector<TenonRuleArgument> arguments = flatten(values);
  Returned returned{Builder(context)};
  const TenonRuleCall call = {.struct_size = sizeof(call),
                              .ir = &irTable(),
                              .arguments = arguments.data(),
                              .argument_count = arguments.size(),
                              .context = &returned,
                              .return_integer = Returned::integer,
                              .return_float = Returned::real,
                              .return_string = Returned::string,
                              .return_integers = Returned::integers,
                              .return_constant = Returned::constant,
                              .evaluate = evaluate};

  const std::string shown = hal::PluginCall::isShown()
                                ? "the callback '" + std::string(callback.name) + "'"
                                : std::string();
  const hal::PluginCall inPlugin({}, shown);
  sdk::StringSink message;
  TenonStatus status = callback.call(compiler, callback.data, &call, message.get());
  if (status == TENON_ERROR_UNSUPPORTED && callback.kind == TENON_CALLBACK_CONSTRAINT)
    return RuleFunction::Answer{.holds = false, .reason = message.take()};
  if (status != TENON_OK)
    return callFault("the callback '" + Twine(callback.name) + "'", status, message.text());
  return RuleFunction::Answer{.result = returned.attribute};
}

} // namespace

llvm::Error addCallbacks(RuleFunctions &functions, const TenonCompilerTable &table,
                         TenonCompiler *compiler) {
  std::vector<TenonCallback> callbacks;
  llvm::Error unreadable = callPlugin("reading its callbacks", [&](const TenonSink *error) {
    return sdk::guard(error, [&] {
      callbacks = sdk::readStructs(table.callbacks, table.callback_count, "callbacks");
    });
  });
  if (unreadable)
    return unreadable;

  llvm::StringSet<> names;
  for (auto [index, callback] : llvm::enumerate(callbacks)) {
    if (!callback.name || !callback.call || callback.kind > TENON_CALLBACK_REWRITE)
      return fault("callback {0} needs a name, a function and a known kind", index);
    if (!names.insert(callback.name).second)
      return fault("it has two callbacks named '{0}'", callback.name);
    RuleFunction function{
        .isConstraint = callback.kind == TENON_CALLBACK_CONSTRAINT,
        .accepts = [](ValueRange) { return true; },
        .call =
            [callback, compiler](MLIRContext *context, ArrayRef<PDLValue> values) {
              return invoke(callback, compiler, context, values);
            }};
    // It hides a library function of its name, so that the library can grow and break no plugin.
    functions.insert_or_assign(callback.name, std::move(function));
  }
  return llvm::Error::success();
}

} // namespace tenon
