#include "core/target/Faults.h"
#include "core/target/IrView.h"
#include "core/target/RuleFunctions.h"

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
};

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
                              .return_integers = Returned::integers};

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
