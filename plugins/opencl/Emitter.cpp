#include "Emitter.h"

#include "Expressions.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

namespace tenon::opencl {
namespace {

using fmt::format;

class Emitter {
public:
  explicit Emitter(const sdk::Machine &machine) : machine_(machine) {}

  std::string emit(sdk::Op kernel) && {
    line("{}{}", kHeading, kernel.attribute("workgroups").asInteger());
    // Each statement has one op, so this fuses only `opencl.multiply_add`.
    line("#pragma OPENCL FP_CONTRACT ON");
    if (machine_.hasType(TENON_TYPE_F64))
      line("#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    line("__attribute__((reqd_work_group_size({}, 1, 1)))", machine_.workgroups->threads);

    const std::vector<sdk::Value> buffers = kernel.region().arguments();
    const auto inputs = static_cast<size_t>(kernel.attribute("inputs").asInteger());
    std::vector<std::string> parameters;
    parameters.reserve(buffers.size());
    for (size_t index = 0; index < buffers.size(); ++index)
      parameters.push_back(format("global uchar *base{0}, ulong offset{0}", index));
    line("kernel void {}({}) {{", kKernelName, fmt::join(parameters, ",\n    "));
    ++depth_;
    for (size_t index = 0; index < buffers.size(); ++index) {
      const std::string type = format("global {}{} *", index < inputs ? "const " : "",
                                      elementName(buffers[index].type()));
      line("{0}{1} = ({0})(base{2} + offset{2});", type, declare(buffers[index]), index);
    }
    --depth_;
    emitBody(kernel);
    return std::move(text_);
  }

private:
  using Handler = void (Emitter::*)(sdk::Op);

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> pattern, Arguments &&...arguments) {
    text_.append(2 * depth_, ' ');
    text_ += format(pattern, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  const std::string &declare(sdk::Value value) {
    return names_.emplace(value, format("v{}", names_.size())).first->second;
  }

  const std::string &operand(sdk::Op op, size_t index) const {
    return names_.at(op.operand(index));
  }

  void define(sdk::Op op, const std::string &expression) {
    line("{} {} = {};", typeName(op.result().type()), declare(op.result()), expression);
  }

  /// Its brace is open already.
  void emitBody(sdk::Op parent) {
    static const std::map<std::string_view, Handler> kHandlers = {
        {"tile.alloc", &Emitter::emitAlloc},
        {"tile.assign", &Emitter::emitAssign},
        {"tile.barrier", &Emitter::emitBarrier},
        {"tile.constant", &Emitter::emitConstant},
        {"tile.for", &Emitter::emitLoop},
        {"tile.lane", &Emitter::emitLane},
        {"tile.literal", &Emitter::emitLiteral},
        {"tile.load", &Emitter::emitLoad},
        {"tile.store", &Emitter::emitStore},
        {"tile.thread_id", &Emitter::emitThreadId},
        {"tile.variable", &Emitter::emitVariable},
        {"tile.vector", &Emitter::emitVector},
        {"tile.when", &Emitter::emitBranch},
        {"tile.workgroup_id", &Emitter::emitWorkgroupId}};
    ++depth_;
    for (const sdk::Op op : parent.region().ops()) {
      const auto handler = kHandlers.find(op.name());
      (this->*(handler == kHandlers.end() ? &Emitter::emitExpression : handler->second))(op);
    }
    --depth_;
    line("}}");
  }

  void emitLoop(sdk::Op op) {
    line("for (int {0} = {1}; {0} < {2}; ++{0}) {{", declare(op.region().arguments().front()),
         operand(op, 0), operand(op, 1));
    emitBody(op);
  }

  void emitBranch(sdk::Op op) {
    line("if ({}) {{", operand(op, 0));
    emitBody(op);
  }

  void emitAlloc(sdk::Op op) {
    const sdk::Type type = op.result().type();
    const uint64_t widest =
        machine_.memories[*machine_.findMemory(TENON_MEMORY_REGISTERS)].alignment;
    line("local {} {}[{}] __attribute__((aligned({})));", elementName(type), declare(op.result()),
         type.elementCount(), widest);
  }

  void emitBarrier(sdk::Op) { line("barrier(CLK_LOCAL_MEM_FENCE);"); }
  void emitWorkgroupId(sdk::Op op) { define(op, "get_group_id(0)"); }
  void emitThreadId(sdk::Op op) { define(op, "get_local_id(0)"); }
  void emitConstant(sdk::Op op) { define(op, std::to_string(op.attribute("value").asInteger())); }
  void emitLiteral(sdk::Op op) { define(op, literalOf(op.attribute("value"))); }
  void emitVariable(sdk::Op op) { define(op, operand(op, 0)); }
  void emitAssign(sdk::Op op) { line("{} = {};", operand(op, 1), operand(op, 0)); }

  void emitLane(sdk::Op op) {
    define(op, format("{}.s{:x}", operand(op, 0), op.attribute("lane").asInteger()));
  }

  void emitVector(sdk::Op op) {
    std::vector<std::string_view> lanes;
    for (const sdk::Value lane : op.operands())
      lanes.push_back(names_.at(lane));
    define(op, format("({})({})", typeName(op.result().type()), fmt::join(lanes, ", ")));
  }

  /// What can be read or assigned as a value of `type`; empty if that takes `vload` or `vstore`.
  std::string elementsAt(sdk::Op op, size_t buffer, sdk::Type type) const {
    if (type.kind() != TENON_TYPE_KIND_VECTOR)
      return format("{}[{}]", operand(op, buffer), operand(op, buffer + 1));
    if (!op.attribute("aligned").asBool())
      return {};
    return format("*({} {} *)({} + {})",
                  op.operand(buffer).type().memory() == 0 ? "global" : "local", typeName(type),
                  operand(op, buffer), operand(op, buffer + 1));
  }

  void emitLoad(sdk::Op op) {
    const sdk::Type type = op.result().type();
    if (const std::string elements = elementsAt(op, 0, type); !elements.empty())
      return define(op, elements);
    define(op, format("vload{}(0, {} + {})", widthSuffix(type), operand(op, 0), operand(op, 1)));
  }

  void emitStore(sdk::Op op) {
    const sdk::Type type = op.operand(0).type();
    if (const std::string elements = elementsAt(op, 1, type); !elements.empty())
      return line("{} = {};", elements, operand(op, 0));
    line("vstore{}({}, 0, {} + {});", widthSuffix(type), operand(op, 0), operand(op, 1),
         operand(op, 2));
  }

  void emitExpression(sdk::Op op) {
    std::vector<Operand> operands;
    for (const sdk::Value value : op.operands())
      operands.push_back({names_.at(value), value.type()});
    line("{}", opencl::define({declare(op.result()), op.result().type()}, op, operands));
  }

  const sdk::Machine &machine_;
  std::string text_;
  size_t depth_ = 0;
  std::unordered_map<sdk::Value, std::string> names_;
};

} // namespace

std::string emitSource(sdk::Op kernel, const sdk::Machine &machine) {
  return Emitter(machine).emit(kernel);
}

} // namespace tenon::opencl
