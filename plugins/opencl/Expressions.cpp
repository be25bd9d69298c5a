#include "Expressions.h"

#include <fmt/format.h>

#include <cstring>
#include <map>

namespace tenon::opencl {
namespace {

using fmt::format;

struct Element {
  std::string_view name;
  /// The signed integer of its size.
  std::string_view signedName;
};

Element elementOf(sdk::Type type) {
  static const std::map<TenonElementType, Element> kElements = {
      {TENON_TYPE_BOOL, {"int", "int"}},     {TENON_TYPE_I8, {"uchar", "char"}},
      {TENON_TYPE_I16, {"ushort", "short"}}, {TENON_TYPE_I32, {"uint", "int"}},
      {TENON_TYPE_I64, {"ulong", "long"}},   {TENON_TYPE_F16, {"ushort", "short"}},
      {TENON_TYPE_F32, {"float", "int"}},    {TENON_TYPE_F64, {"double", "long"}}};
  if (type.kind() == TENON_TYPE_KIND_INDEX)
    return {"int", "int"};
  const auto found = kElements.find(type.element());
  if (found == kElements.end())
    throw sdk::Error(TENON_ERROR_UNSUPPORTED,
                     format("OpenCL C has no element type {}", type.element()));
  return found->second;
}

bool isFloat(sdk::Type type) {
  return type.element() == TENON_TYPE_F32 || type.element() == TENON_TYPE_F64;
}

bool isVector(sdk::Type type) {
  return type.kind() == TENON_TYPE_KIND_VECTOR;
}

std::string signedName(sdk::Type type) {
  return format("{}{}", elementOf(type).signedName, widthSuffix(type));
}

/// The operand as an op of that signedness takes it.
std::string view(const Operand &operand, bool asSigned) {
  if (isFloat(operand.type))
    return operand.name;
  if (operand.type.kind() == TENON_TYPE_KIND_INDEX)
    return asSigned ? operand.name : format("(uint){}", operand.name);
  return asSigned ? format("as_{}({})", signedName(operand.type), operand.name) : operand.name;
}

/// From the value of an operator or a function, which may be signed, promoted or a comparison's.
std::string toResult(const std::string &value, sdk::Type result, sdk::Type operand) {
  if (result.element() == TENON_TYPE_BOOL)
    return isVector(result) ? format("convert_{}({})", typeName(result), value)
                            : format("({}) ? -1 : 0", value);
  return isVector(result) && !isFloat(operand) ? format("as_{}({})", typeName(result), value)
                                               : value;
}

std::string applyOperator(sdk::Op op, const std::vector<Operand> &operands) {
  const std::string_view symbol = op.attribute("symbol").asString();
  const bool asSigned = op.attribute("signed").asInteger() != 0;
  const sdk::Type type = operands.front().type;
  // An index does not overflow, and the compiler does better if it knows that.
  const bool wraps = symbol == "+" || symbol == "-" || symbol == "*";
  auto operand = [&](size_t index) {
    return wraps ? operands[index].name : view(operands[index], asSigned);
  };
  if (operands.size() == 1)
    return format("{}{}", symbol, operand(0));
  // C would multiply these as signed integers.
  const bool isPromoted = symbol == "*" && !isVector(type) && type.element() == TENON_TYPE_I16;
  return format("{}{} {} {}", isPromoted ? "(uint)" : "", operand(0), symbol, operand(1));
}

std::string callFunction(sdk::Op op, const std::vector<Operand> &operands) {
  std::vector<std::string> arguments;
  arguments.reserve(operands.size());
  for (const Operand &operand : operands)
    arguments.push_back(view(operand, op.attribute("signed").asInteger() != 0));
  return format("{}({})", op.attribute("function").asString(), fmt::join(arguments, ", "));
}

std::string callByLane(sdk::Op op, const Operand &source) {
  const std::string_view function = op.attribute("function").asString();
  if (!isVector(source.type))
    return format("{}({})", function, source.name);
  std::vector<std::string> lanes(source.type.elementCount());
  for (size_t lane = 0; lane < lanes.size(); ++lane)
    lanes[lane] = format("{}({}.s{:x})", function, source.name, lane);
  return format("({})({})", typeName(source.type), fmt::join(lanes, ", "));
}

std::string select(sdk::Type type, const std::vector<Operand> &operands) {
  if (!isVector(type))
    return format("{} ? {} : {}", operands[0].name, operands[1].name, operands[2].name);
  return format("select({}, {}, convert_{}({}))", operands[2].name, operands[1].name,
                signedName(type), operands[0].name);
}

std::string convert(sdk::Type type, const Operand &source, bool asSigned) {
  if (source.type.element() == TENON_TYPE_F16)
    return format("convert_{}(vload_half{}(0, (const half *)&{}))", typeName(type),
                  widthSuffix(type), source.name);
  if (source.type.element() == TENON_TYPE_BOOL)
    return format("convert_{}({}{})", typeName(type), asSigned ? "" : "-", source.name);
  if (isFloat(source.type) && !isFloat(type) && asSigned)
    return format("as_{}(convert_{}({}))", typeName(type), signedName(type), source.name);
  return format("convert_{}({})", typeName(type), view(source, asSigned));
}

std::string expressionOf(sdk::Op op, sdk::Type type, const std::vector<Operand> &operands) {
  const std::string_view name = op.name();
  if (name == "opencl.operator")
    return toResult(applyOperator(op, operands), type, operands.front().type);
  if (name == "opencl.call")
    return toResult(callFunction(op, operands), type, operands.front().type);
  if (name == "opencl.call_by_lane")
    return callByLane(op, operands.front());
  if (name == "opencl.multiply_add")
    return format("{} * {} + {}", operands[0].name, operands[1].name, operands[2].name);
  if (name == "opencl.select")
    return select(type, operands);
  if (name == "opencl.convert")
    return convert(type, operands.front(), op.attribute("signed").asInteger() != 0);
  if (name == "opencl.reinterpret")
    return format("as_{}({})", typeName(type), operands.front().name);
  throw sdk::Error(TENON_ERROR_UNSUPPORTED, format("OpenCL C has nothing for {}", name));
}

} // namespace

std::string spellingOf(std::string_view kind, sdk::Type type) {
  static const std::map<std::string_view, std::string_view> kSpellings = {
      {"add", "+"},
      {"sub", "-"},
      {"mul", "*"},
      {"neg", "-"},
      {"div", "/"},
      {"rem", "%"},
      {"and", "&"},
      {"or", "|"},
      {"xor", "^"},
      {"shl", "<<"},
      {"shr", ">>"},
      {"eq", "=="},
      {"ne", "!="},
      {"lt", "<"},
      {"le", "<="},
      {"gt", ">"},
      {"ge", ">="},
      {"round", "rint"},
      {"unordered", "isunordered"}};
  if (!isSigned(kind))
    kind.remove_prefix(1);
  if (kind == "abs" && isFloat(type))
    return "fabs";
  const auto found = kSpellings.find(kind);
  return std::string(found == kSpellings.end() ? kind : found->second);
}

bool isSigned(std::string_view kind) {
  return !kind.starts_with('u') || kind == "unordered";
}

std::string elementName(sdk::Type type) {
  return std::string(elementOf(type).name);
}

std::string widthSuffix(sdk::Type type) {
  return isVector(type) ? std::to_string(type.elementCount()) : "";
}

std::string typeName(sdk::Type type) {
  return elementName(type) + widthSuffix(type);
}

/// By its bits, which is exact for infinities and NaNs too.
std::string literalOf(sdk::Attribute number) {
  if (number.kind() == TENON_ATTRIBUTE_BOOL)
    return number.asBool() ? "-1" : "0";
  const std::vector<uint8_t> bytes = number.bytes();
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const std::string integer = format("{:#x}{}", bits, bytes.size() > sizeof(uint32_t) ? "UL" : "U");
  return isFloat(number.type()) ? format("as_{}({})", typeName(number.type()), integer) : integer;
}

std::string define(const Operand &result, sdk::Op op, const std::vector<Operand> &operands) {
  const std::string type = typeName(result.type);
  if (op.name() == "opencl.convert" && result.type.element() == TENON_TYPE_F16)
    return format("{0} {1}; vstore_half{2}_rte({3}, 0, (half *)&{1});", type, result.name,
                  widthSuffix(result.type), operands.front().name);
  return format("{} {} = {};", type, result.name, expressionOf(op, result.type, operands));
}

} // namespace tenon::opencl
