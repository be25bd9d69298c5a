#include "core/import/NewerFields.h"

#include <google/protobuf/unknown_field_set.h>
#include <llvm/ADT/Sequence.h>

namespace tenon::importer {
namespace {

using google::protobuf::Message;
using google::protobuf::UnknownField;

constexpr int kNodeOverload = 8;
constexpr int kNodeMetadata = 9;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

/// The bytes of each occurrence of a field that holds strings or messages.
std::vector<std::string> occurrences(const Message &message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> found;
  for (int index : llvm::seq(fields.field_count())) {
    const UnknownField &field = fields.field(index);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
      found.emplace_back(field.length_delimited());
  }
  return found;
}

std::string stringField(const Message &message, int number) {
  std::vector<std::string> found = occurrences(message, number);
  return found.empty() ? "" : found.back();
}

template <typename Field>
std::vector<Field> repeatedField(const Message &message, int number) {
  std::vector<Field> fields;
  for (const std::string &bytes : occurrences(message, number))
    fields.emplace_back().ParseFromString(bytes);
  return fields;
}

} // namespace

std::string overloadOf(const onnx::NodeProto &call) {
  return stringField(call, kNodeOverload);
}

std::string overloadOf(const onnx::FunctionProto &function) {
  return stringField(function, kFunctionOverload);
}

std::vector<onnx::AttributeProto> defaultsOf(const onnx::FunctionProto &function) {
  return repeatedField<onnx::AttributeProto>(function, kFunctionDefaults);
}

std::string metadataOf(const onnx::NodeProto &node, llvm::StringRef key) {
  for (const auto &entry : repeatedField<onnx::StringStringEntryProto>(node, kNodeMetadata))
    if (entry.key() == key)
      return entry.value();
  return "";
}

} // namespace tenon::importer
