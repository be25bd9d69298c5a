// Types, constants and the dialect's ops as OpenCL C.
//
// An index is an `int`, and any other integer is unsigned. A bool is an `int` of 0 or -1, as a
// comparison of vectors gives it. A 16-bit float is its bits, since no op computes on one.
#pragma once

#include <tenon/sdk/Ir.h>

#include <string>
#include <string_view>
#include <vector>

namespace tenon::opencl {

struct Operand {
  std::string name;
  sdk::Type type;
};

/// How OpenCL C spells a kind of `tile.compute` whose first operand has this type.
std::string spellingOf(std::string_view kind, sdk::Type type);

bool isSigned(std::string_view kind);

/// Of a value, or of a view's elements.
std::string typeName(sdk::Type type);
std::string elementName(sdk::Type type);
/// What follows the name of a vector's element or of a function: "4", or nothing for a scalar.
std::string widthSuffix(sdk::Type type);

std::string literalOf(sdk::Attribute number);

/// The statement that declares `result` as the value of one of the dialect's ops.
std::string define(const Operand &result, sdk::Op op, const std::vector<Operand> &operands);

} // namespace tenon::opencl
