// A tile-level plugin without a driver. Its binary is a text that says what the IR view showed it.
// Tests edit its compiler table.
#include <tenon/sdk/Compiler.h>
#include <tenon/sdk/Plugin.h>

#include <sstream>
#include <unordered_map>

using namespace tenon::sdk;

namespace {

std::vector<Machine> listMachines() {
  Machine small;
  small.variant = "small";
  small.level = TENON_LEVEL_TILE;
  small.cores = 2;
  small.memories = {{"main", TENON_MEMORY_MAIN, 0, 1 << 30, 64, 8, 100},
                    {"local", TENON_MEMORY_SCRATCHPAD, 0, 1 << 16, 64, 32, 1}};
  Engine vector{"vector", TENON_ENGINE_VECTOR, 2, 1, 1, 1};
  vector.intrinsics = {{TENON_TYPE_F32, TENON_TYPE_F32, 1, 8, 1, TENON_ROUND_NEAREST_EVEN, 16}};
  Engine dma{"dma", TENON_ENGINE_DMA, 2};
  dma.routes = {{0, 1}, {1, 0}};
  small.engines = {vector, dma};
  small.types = {TENON_TYPE_F32};
  small.properties = {{"queue", "16"}};

  Machine large = small;
  large.variant = "large";
  large.properties["queue"] = "1024";
  return {small, large};
}

class Printer {
public:
  std::string print(Op kernel) {
    printOp(kernel);
    return out_.str();
  }

private:
  void printOp(Op op) {
    out_ << op.name();
    if (const std::string node = op.sourceNode(); !node.empty())
      out_ << " from " << node;
    for (Value operand : op.operands())
      out_ << " %" << numbers_.at(operand) << (operand.definingOp() ? "" : "(argument)");
    if (!op.attributes().entries().empty() && op.name() != "func.func")
      printAttribute(op.attributes());
    for (Value result : op.results())
      define(result);
    for (Block region : op.regions())
      printBlock(region);
    out_ << "; ";
  }

  void printBlock(Block block) {
    for (Value argument : block.arguments())
      define(argument);
    out_ << " ( ";
    for (Op op : block.ops())
      printOp(op);
    out_ << ")";
  }

  void define(Value value) {
    const std::size_t number = numbers_.size();
    numbers_[value] = number;
    out_ << " -> %" << number;
    printType(value.type());
  }

  void printType(Type type) {
    static constexpr const char *kKinds[] = {"other", "index", "scalar", "tensor", "view"};
    out_ << " " << kKinds[type.kind()];
    if (type.kind() != TENON_TYPE_KIND_INDEX)
      out_ << " of " << type.element();
    printList(" shape", type.shape());
    printList(" strides", type.strides());
    if (type.kind() == TENON_TYPE_KIND_VIEW)
      out_ << " in " << type.memory();
  }

  void printAttribute(Attribute attribute) {
    out_ << " ";
    switch (attribute.kind()) {
    case TENON_ATTRIBUTE_INTEGER:
      out_ << attribute.asInteger();
      break;
    case TENON_ATTRIBUTE_BOOL:
      out_ << std::boolalpha << attribute.asBool();
      break;
    case TENON_ATTRIBUTE_FLOAT:
      out_ << attribute.asFloat();
      printList(" bytes", attribute.bytes());
      break;
    case TENON_ATTRIBUTE_STRING:
      out_ << "'" << attribute.asString() << "'";
      break;
    case TENON_ATTRIBUTE_INTEGERS:
      printList("integers", attribute.asIntegers());
      break;
    case TENON_ATTRIBUTE_ELEMENTS:
      printList("elements", attribute.bytes());
      printType(attribute.type());
      break;
    default:
      // This throws for anything but a dictionary.
      for (const auto &[name, value] : attribute.entries()) {
        out_ << "<" << name;
        printAttribute(value);
        out_ << ">";
      }
    }
  }

  template <typename Number>
  void printList(const char *label, const std::vector<Number> &numbers) {
    if (!numbers.empty())
      out_ << label;
    for (const std::int64_t number : numbers)
      out_ << " " << number;
  }

  std::ostringstream out_;
  std::unordered_map<Value, std::size_t> numbers_;
};

class EchoCompiler : public Compiler {
public:
  using Compiler::Compiler;

  static constexpr const char *kDialect = tenon_embedded_dialect;
  static constexpr const char *kRules = tenon_embedded_rules;
  static std::vector<Callback> callbacks() {
    return {constraint("FitsQueue", &EchoCompiler::fitsQueue),
            rewrite("Repeat", &EchoCompiler::repeat), rewrite("Table", &EchoCompiler::table)};
  }

  std::vector<std::uint8_t> emit(Op kernel) const override {
    const std::string text = Printer().print(kernel);
    return {text.begin(), text.end()};
  }

private:
  Verdict fitsQueue(const Arguments &arguments) const {
    const std::string &limit = machine().properties.at("queue");
    if (arguments.value(0).type().elementCount() > std::stoi(limit))
      return Verdict::refuse("the queue holds " + limit + " elements");
    return Verdict::accept();
  }

  AttributeValue repeat(const Arguments &arguments) const {
    const Attribute attribute = arguments.attribute(0);
    switch (attribute.kind()) {
    case TENON_ATTRIBUTE_INTEGER:
      return attribute.asInteger();
    case TENON_ATTRIBUTE_FLOAT:
      return attribute.asFloat();
    case TENON_ATTRIBUTE_INTEGERS:
      return attribute.asIntegers();
    default:
      return std::string(attribute.asString());
    }
  }

  /// The second value where the first, an int32, is 1, 2 and 3, under the given shape.
  AttributeValue table(const Arguments &arguments) const {
    const std::vector<std::uint8_t> samples = {1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0};
    const Value output = arguments.value(1);
    return Constant{output.type().element(), arguments.attribute(2).asIntegers(),
                    arguments.evaluate(arguments.value(0), output, samples)};
  }
};

const TenonCompilerTable *editableTable() {
  static TenonCompilerTable table = *compilerTable<EchoCompiler>();
  return &table;
}

} // namespace

TENON_PLUGIN("echo", "1.0", descriptionTable<listMachines>(), editableTable(), nullptr)
