// Options as C++ values. <tenon/abi/option.h> states the contract.
#pragma once

#include <tenon/abi/option.h>
#include <tenon/sdk/Struct.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tenon::sdk {

/// Its index is its TenonOptionType.
using OptionValue = std::variant<bool, int64_t, double, std::string>;

struct Option {
  std::string key;
  OptionValue value;
  /// If there are any, the only values that a string may have.
  std::vector<std::string> choices = {};
};

/// Throws an Error if the struct cannot be read.
inline Option readOption(const TenonOption &raw) {
  Option option{readString(raw.key), {}};
  switch (raw.type) {
  case TENON_OPTION_BOOL:
    option.value = raw.integer != 0;
    break;
  case TENON_OPTION_INTEGER:
    option.value = raw.integer;
    break;
  case TENON_OPTION_FLOAT:
    option.value = raw.real;
    break;
  case TENON_OPTION_STRING:
    option.value = readString(raw.text);
    break;
  default:
    throw Error(TENON_ERROR_UNSUPPORTED,
                "the option '" + option.key + "' has the unknown type " + std::to_string(raw.type));
  }
  for (const char *choice : readArray(raw.choices, raw.choice_count, "choices"))
    option.choices.push_back(readString(choice));
  return option;
}

/// The key and the value, without the choices. It points into `option`.
inline TenonOption viewOption(const Option &option) {
  auto raw = makeStruct<TenonOption>();
  raw.key = option.key.c_str();
  raw.type = static_cast<TenonOptionType>(option.value.index());
  if (const auto *flag = std::get_if<bool>(&option.value))
    raw.integer = *flag ? 1 : 0;
  else if (const auto *integer = std::get_if<int64_t>(&option.value))
    raw.integer = *integer;
  else if (const auto *real = std::get_if<double>(&option.value))
    raw.real = *real;
  else
    raw.text = std::get<std::string>(option.value).c_str();
  return raw;
}

} // namespace tenon::sdk
