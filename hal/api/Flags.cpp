#include "hal/api/Flags.h"

#include "hal/Device.h"
#include "hal/Text.h"

#include <fmt/ranges.h>

#include <map>

namespace tenon::hal::api {
namespace {

using Setter = std::function<Result<>(std::string_view)>;
/// The name of one that takes a value ends with '='.
using Flags = std::map<std::string_view, Setter>;

template <typename Value>
Setter store(Value &value) {
  return [&value](std::string_view text) -> Result<> {
    value = text;
    return {};
  };
}

template <typename Value>
Setter append(std::vector<Value> &values) {
  return [&values](std::string_view text) { return store(values.emplace_back())(text); };
}

Setter raise(bool &flag) {
  return [&flag](std::string_view) -> Result<> {
    flag = true;
    return {};
  };
}

template <typename Enum>
Setter pick(std::optional<Enum> &choice, std::span<const char *const> names) {
  return [&choice, names](std::string_view text) -> Result<> {
    const auto found = std::ranges::find(names, text);
    if (found == names.end())
      return fail("it must be one of {}", fmt::join(names, ", "));
    choice = static_cast<Enum>(found - names.begin());
    return {};
  };
}

Result<> parse(std::string_view flag, const Flags &known) {
  const size_t equals = flag.find('=');
  const size_t length = equals == std::string_view::npos ? flag.size() : equals + 1;
  const auto found = known.find(flag.substr(0, length));
  if (found == known.end()) {
    std::vector<std::string_view> names;
    for (const auto &[name, setter] : known)
      names.push_back(name);
    return fail("it is not one of {}", fmt::join(names, " "));
  }
  if (equals + 1 == flag.size())
    return fail("its value is empty");
  return found->second(flag.substr(length));
}

Result<> parseAll(const char *const *flags, const Flags &known) {
  for (; flags && *flags; ++flags)
    TENON_TRY(withContext(parse(*flags, known), "option '{}'", *flags));
  return {};
}

} // namespace

Result<RuntimeOptions> parseRuntimeFlags(const char *const *flags) {
  RuntimeOptions options;
  const auto setThreads = [&](std::string_view text) -> Result<> {
    const int64_t count = parseSize(text).value_or(0);
    if (count < 1 || count > kMostThreads)
      return fail("it must be from 1 to {}", kMostThreads);
    options.threads = count;
    return {};
  };
  TENON_TRY(parseAll(flags, {{"--threads=", setThreads}, {"--plugin=", append(options.plugins)}}));
  return options;
}

Result<CompileOptions> parseCompileFlags(const char *const *flags) {
  CompileOptions options;
  const Flags known = {
      {"--target=", append(options.targets)},
      {"--fallback=", store(options.fallback)},
      {"--no-fallback", raise(options.noFallback)},
      {"--prefer=", pick(options.objective, kObjectiveNames)},
      {"--pin=", append(options.pins)},
      {"--shape=", append(options.shapes)},
      {"--operators=", append(options.operators)},
      {"--option=", append(options.targetOptions)},
      {"--fusion=", pick(options.fusion, kFusionNames)},
      {"--no-influence", raise(options.noInfluence)},
      {"--search=", pick(options.search, kSearchNames)},
      {"--precision=", pick(options.precision, kPrecisionNames)},
      {"--dump-ir=", store(options.dumpDirectory)},
  };
  TENON_TRY(parseAll(flags, known));
  return options;
}

} // namespace tenon::hal::api
