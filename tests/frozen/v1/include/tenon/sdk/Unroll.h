// For a device that takes a flat stream of instructions: runs a `tile.kernel`'s loops, conditions
// and index arithmetic while compiling, and leaves its work ops with their addresses.
#pragma once

#include <tenon/sdk/Bytes.h>
#include <tenon/sdk/Ir.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace tenon::sdk {

struct PlacedView {
  Type type;
  /// Which of the kernel's buffers it is in. Unset in a scratchpad, which `type.memory()` names.
  std::optional<std::size_t> buffer;
  /// Of its first element, in bytes from the start of that.
  std::int64_t offset = 0;
};

/// One execution of an op of the plugin's dialect.
struct UnrolledOp {
  Op op;
  /// Its operands of each kind, in order.
  std::vector<PlacedView> views;
  std::vector<std::int64_t> indices;
};

namespace detail {

class Unroller {
public:
  explicit Unroller(std::int64_t core) : core_(core) {}

  std::vector<UnrolledOp> run(Op kernel) && {
    std::size_t buffer = 0;
    for (const Value argument : kernel.region().arguments())
      views_.insert({argument, {argument.type(), buffer++}});
    runBlock(kernel.region());
    return std::move(stream_);
  }

private:
  void runBlock(Block block) {
    for (const Op op : block.ops())
      runOp(op);
  }

  void runOp(Op op) {
    const std::string_view name = op.name();
    if (name == "tile.for") {
      for (std::int64_t trip = index(op, 0), end = index(op, 1); trip < end; ++trip) {
        indices_[op.region().arguments().at(0)] = trip;
        runBlock(op.region());
      }
    } else if (name == "tile.if_equal") {
      runBlock(op.region(index(op, 0) == index(op, 1) ? 0 : 1));
    } else if (name == "tile.constant") {
      indices_[op.result()] = op.attribute("value").asInteger();
    } else if (name == "tile.core_id") {
      indices_[op.result()] = core_;
    } else if (name == "tile.index") {
      indices_[op.result()] = compute(op.attribute("kind").asString(), index(op, 0), index(op, 1));
    } else if (name == "tile.alloc") {
      place(op.result(), std::nullopt, op.attribute("address").asInteger());
    } else if (name == "tile.view") {
      const PlacedView whole = views_.at(op.operand(0));
      place(op.result(), whole.buffer, whole.offset + index(op, 1) * sizeOf(whole.type.element()));
    } else {
      append(op);
    }
  }

  void append(Op op) {
    UnrolledOp unrolled{op, {}, {}};
    for (const Value operand : op.operands()) {
      if (operand.type().kind() == TENON_TYPE_KIND_VIEW)
        unrolled.views.push_back(views_.at(operand));
      else
        unrolled.indices.push_back(indices_.at(operand));
    }
    stream_.push_back(std::move(unrolled));
  }

  void place(Value view, std::optional<std::size_t> buffer, std::int64_t offset) {
    views_.insert_or_assign(view, PlacedView{view.type(), buffer, offset});
  }

  std::int64_t index(Op op, std::size_t operand) const { return indices_.at(op.operand(operand)); }

  static std::int64_t compute(std::string_view kind, std::int64_t lhs, std::int64_t rhs) {
    if (kind == "add")
      return lhs + rhs;
    if (kind == "sub")
      return lhs - rhs;
    if (kind == "mul")
      return lhs * rhs;
    if (kind == "div")
      return lhs / rhs;
    if (kind == "rem")
      return lhs % rhs;
    return kind == "min" ? std::min(lhs, rhs) : std::max(lhs, rhs);
  }

  std::int64_t core_;
  std::unordered_map<Value, std::int64_t> indices_;
  std::unordered_map<Value, PlacedView> views_;
  std::vector<UnrolledOp> stream_;
};

} // namespace detail

/// What one core does, in order. The machine must be at tile level.
inline std::vector<UnrolledOp> unroll(Op kernel, std::int64_t core = 0) {
  return detail::Unroller(core).run(kernel);
}

} // namespace tenon::sdk
