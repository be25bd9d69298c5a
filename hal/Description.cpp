#include "hal/Description.h"

#include "hal/Boundary.h"
#include "hal/Files.h"
#include "hal/Tensor.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <limits>
#include <span>

namespace tenon::hal {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kFormat = "tenon-description";
constexpr uint32_t kVersion = 1;

// The names of the ABI's enumerators, by value, and of its flags, by bit.
using Names = std::span<const std::string_view>;
using std::string_view_literals::operator""sv;
constexpr std::array kDeviceKinds{"host"sv, "accelerator"sv, "gpu"sv, "software-gpu"sv,
                                  "simulator"sv};
constexpr std::array kLevels{"graph"sv, "tile"sv, "loop"sv};
constexpr std::array kMemoryKinds{"main"sv, "scratchpad"sv, "cache"sv, "registers"sv};
constexpr std::array kMemoryFlags{"host-visible"sv, "host-coherent"sv, "import"sv,
                                  "import-unaligned"sv};
constexpr std::array kRoundings{"nearest-even"sv, "nearest-away"sv, "toward-zero"sv};
constexpr std::array kEngineKinds{"matrix"sv, "vector"sv, "dma"sv};
constexpr std::array kEngineFlags{"pads"sv, "gathers"sv, "converts"sv, "multiply-adds"sv,
                                  "prefetches"sv};
constexpr std::array kMachineFlags{"bounded-shapes"sv, "requantizes"sv, "winograd"sv};

// The ways in which a uint32_t can be written other than as a number.
struct AsName {
  Names names;
};
struct AsFlags {
  Names names;
};
struct AsElementType {};

/// The format: calls `field(key, member[, style])` for each member, to read it or to write it.
template <typename Part, typename Field>
void forEachField(Part &part, Field field) {
  using Type = std::remove_const_t<Part>;
  if constexpr (std::same_as<Type, sdk::Machine>) {
    field("variant", part.variant);
    field("summary", part.summary);
    field("kind", part.kind, AsName{kDeviceKinds});
    field("level", part.level, AsName{kLevels});
    field("cores", part.cores);
    field("events", part.events);
    field("clock_ghz", part.clockGhz);
    field("memories", part.memories);
    field("engines", part.engines);
    field("types", part.types, AsElementType{});
    field("properties", part.properties);
    field("flags", part.flags, AsFlags{kMachineFlags});
    field("issue_ns", part.issueNs);
    field("workgroups", part.workgroups);
  } else if constexpr (std::same_as<Type, sdk::Workgroups>) {
    field("threads", part.threads);
    field("subgroup_threads", part.subgroupThreads);
    field("resident", part.resident);
    field("max_workgroups", part.maxWorkgroups);
    field("max_buffers", part.maxBuffers);
    field("max_buffer_bytes", part.maxBufferBytes);
    field("max_iterations", part.maxIterations);
  } else if constexpr (std::same_as<Type, sdk::Memory>) {
    field("name", part.name);
    field("kind", part.kind, AsName{kMemoryKinds});
    field("flags", part.flags, AsFlags{kMemoryFlags});
    field("size", part.size);
    field("alignment", part.alignment);
    field("bytes_per_ns", part.bytesPerNs);
    field("latency_ns", part.latencyNs);
  } else if constexpr (std::same_as<Type, sdk::Engine>) {
    field("name", part.name);
    field("kind", part.kind, AsName{kEngineKinds});
    field("max_rank", part.maxRank);
    field("lhs_memory", part.lhsMemory);
    field("rhs_memory", part.rhsMemory);
    field("result_memory", part.resultMemory);
    field("intrinsics", part.intrinsics);
    field("routes", part.routes);
    field("flags", part.flags, AsFlags{kEngineFlags});
  } else if constexpr (std::same_as<Type, sdk::Intrinsic>) {
    field("operand_type", part.operandType, AsElementType{});
    field("accumulator_type", part.accumulatorType, AsElementType{});
    field("m", part.m);
    field("n", part.n);
    field("k", part.k);
    field("rounding", part.rounding, AsName{kRoundings});
    field("operations_per_ns", part.operationsPerNs);
    field("relative_error", part.relativeError);
  } else {
    field("from", part.from);
    field("to", part.to);
  }
}

template <typename T>
concept Record = std::same_as<T, sdk::Machine> || std::same_as<T, sdk::Memory> ||
                 std::same_as<T, sdk::Engine> || std::same_as<T, sdk::Intrinsic> ||
                 std::same_as<T, sdk::Route> || std::same_as<T, sdk::Workgroups>;

std::string_view nameOf(uint32_t value, Names names) {
  return value < names.size() ? names[value] : "unknown";
}

/// A class, so that its overloads see each other.
struct Writer {
  static Json write(const auto &plain) { return plain; }
  static Json write(uint32_t value, AsName style) { return nameOf(value, style.names); }
  static Json write(uint32_t type, AsElementType) { return elementName(type); }

  static Json write(uint32_t flags, AsFlags style) {
    Json list = Json::array();
    for (size_t bit = 0; bit < style.names.size(); ++bit)
      if (flags & (1U << bit))
        list.push_back(style.names[bit]);
    return list;
  }

  template <typename Element>
  static Json write(const std::vector<Element> &elements, auto... style) {
    Json list = Json::array();
    for (const Element &element : elements)
      list.push_back(write(element, style...));
    return list;
  }

  template <Record Part>
  static Json write(const std::optional<Part> &part) {
    return part ? write(*part) : Json();
  }

  static Json write(const Record auto &record) {
    Json object;
    forEachField(record, [&](const char *key, const auto &member, auto... style) {
      object[key] = write(member, style...);
    });
    return object;
  }
};

/// One value of a document. It throws an sdk::Error that gives the value's path.
class Reader {
public:
  Reader(const Json &json, std::string path) : json_(json), path_(std::move(path)) {}

  Reader operator[](const std::string &key) const {
    expect(json_.is_object(), "an object");
    const std::string path = path_.empty() ? key : path_ + "." + key;
    if (!json_.contains(key))
      throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, fmt::format("'{}' is missing", path));
    return {json_.at(key), path};
  }

  template <typename T>
  T as(auto... style) const {
    T value{};
    read(value, style...);
    return value;
  }

private:
  void expect(bool condition, std::string_view wanted) const {
    if (!condition)
      throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, fmt::format("'{}' must be {}", path_, wanted));
  }

  void read(std::string &text) const {
    expect(json_.is_string(), "a string");
    json_.get_to(text);
  }

  void read(double &number) const {
    expect(json_.is_number(), "a number");
    json_.get_to(number);
  }

  template <std::unsigned_integral Integer>
  void read(Integer &number) const {
    constexpr Integer kMax = std::numeric_limits<Integer>::max();
    expect(json_.is_number_unsigned() && json_.get<uint64_t>() <= kMax,
           fmt::format("a whole number from 0 to {}", kMax));
    json_.get_to(number);
  }

  void read(uint32_t &value, AsName style) const {
    value = std::ranges::find(style.names, as<std::string>()) - style.names.begin();
    expect(value < style.names.size(), fmt::format("one of {}", fmt::join(style.names, ", ")));
  }

  void read(uint32_t &type, AsElementType) const {
    type = parseElementName(as<std::string>()).value_or(TENON_TYPE_UNKNOWN);
    expect(type != TENON_TYPE_UNKNOWN, "an element type, such as float32");
  }

  void read(uint32_t &flags, AsFlags style) const {
    for (const uint32_t bit : as<std::vector<uint32_t>>(AsName{style.names}))
      flags |= 1U << bit;
  }

  template <typename Element>
  void read(std::vector<Element> &elements, auto... style) const {
    expect(json_.is_array(), "an array");
    for (size_t index = 0; index < json_.size(); ++index)
      Reader(json_[index], fmt::format("{}[{}]", path_, index))
          .read(elements.emplace_back(), style...);
  }

  void read(decltype(sdk::Machine::properties) &properties) const {
    expect(json_.is_object(), "an object");
    for (const auto &entry : json_.items())
      (*this)[entry.key()].read(properties[entry.key()]);
  }

  template <Record Part>
  void read(std::optional<Part> &part) const {
    if (!json_.is_null())
      part = as<Part>();
  }

  void read(Record auto &record) const {
    forEachField(record, [&](const char *key, auto &member, auto... style) {
      (*this)[key].read(member, style...);
    });
  }

  const Json &json_;
  std::string path_;
};

std::string dump(const Json &json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Result<Json> parse(std::string_view text) {
  // The library copies nested values by recursion, so a file could overflow the stack.
  const auto limitDepth = [](int depth, Json::parse_event_t, Json &) { return depth < 16; };
  try {
    return Json::parse(text, limitDepth);
  } catch (const Json::exception &error) {
    const std::string_view message = error.what();
    return fail("it is not JSON: {}", message.substr(message.find(' ') + 1));
  }
}

bool hasFormatTag(const Json &document) {
  return document.contains("format") && document["format"] == Json(kFormat);
}

Result<sdk::Machine> readMachine(const Reader &reader) {
  TENON_TRY_ASSIGN(sdk::Machine machine, catchErrors([&] { return reader.as<sdk::Machine>(); }));
  TENON_TRY(verify(machine));
  return machine;
}

Result<sdk::Machine> parseDescription(std::string_view text, std::string_view plugin) {
  TENON_TRY_ASSIGN(const Json document, parse(text));
  if (!hasFormatTag(document))
    return fail("it is not a file that `tenon targets --save` wrote");
  const Reader root(document, "");
  TENON_TRY_ASSIGN(auto version, catchErrors([&] { return root["version"].as<uint32_t>(); }));
  if (version != kVersion)
    return fail("it has format version {}, and this Tenon reads version {}", version, kVersion);
  TENON_TRY_ASSIGN(auto owner, catchErrors([&] { return root["plugin"].as<std::string>(); }));
  if (owner != plugin)
    return fail("it was saved from the plugin '{}', not '{}'", owner, plugin);
  return catchErrors([&] { return root["machine"]; }).and_then(readMachine);
}

} // namespace

std::string canonicalJson(const sdk::Machine &machine) {
  return dump(Writer::write(machine), -1);
}

Result<sdk::Machine> parseMachine(std::string_view json) {
  TENON_TRY_ASSIGN(const Json document, parse(json));
  return readMachine(Reader(document, "machine"));
}

std::string_view deviceKindName(TenonDeviceKind kind) {
  return nameOf(kind, kDeviceKinds);
}

Result<> saveDescription(const Target &target, const std::filesystem::path &file) {
  const Json document{{"format", kFormat},
                      {"version", kVersion},
                      {"plugin", target.plugin->name()},
                      {"machine", Writer::write(target.machine)}};
  return writeFileAtomically(file, dump(document, 2) + "\n");
}

bool isSavedDescription(const std::filesystem::path &file) {
  if (file.extension() == ".json")
    return true;
  const Result<MappedFile> contents = mapFile(file);
  return contents && contents->text().find(fmt::format("\"{}\"", kFormat)) != std::string::npos;
}

Result<sdk::Machine> loadDescription(const std::filesystem::path &file, std::string_view plugin) {
  TENON_TRY_ASSIGN(const MappedFile contents, mapFile(file));
  return withContext(parseDescription(contents.text(), plugin), "cannot use the description '{}'",
                     file.string());
}

} // namespace tenon::hal
