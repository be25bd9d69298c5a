// Reads the IR that the host shows to an emitter or a callback. These classes are cheap handles,
// valid until that call returns. Asking for what is not there throws an Error that names it.
#pragma once

#include <tenon/abi/ir.h>
#include <tenon/sdk/Error.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::sdk {

namespace detail {

template <typename Raw>
class IrHandle {
public:
  IrHandle(const TenonIrTable *ir, const Raw *raw) : ir_(ir), raw_(raw) {}

  const Raw *raw() const { return raw_; }
  bool operator==(const IrHandle &other) const { return raw_ == other.raw_; }
  bool operator!=(const IrHandle &other) const { return raw_ != other.raw_; }

protected:
  /// The `count` handles that `get` returns for this one.
  template <typename Handle, typename Get>
  std::vector<Handle> collect(std::size_t count, Get get) const {
    std::vector<Handle> handles;
    handles.reserve(count);
    for (std::size_t index = 0; index < count; ++index)
      handles.emplace_back(ir_, get(raw_, index));
    return handles;
  }

  const TenonIrTable *ir_;
  const Raw *raw_;
};

inline std::string_view toView(TenonText text) {
  return {text.data, text.size};
}

inline std::vector<std::int64_t> toVector(TenonIntegers integers) {
  return {integers.data, integers.data + integers.count};
}

/// A sink that appends to a string or a vector of bytes.
template <typename Bytes>
TenonSink appendTo(Bytes &bytes) {
  return {&bytes, [](void *context, const void *data, std::size_t size) {
            auto &target = *static_cast<Bytes *>(context);
            const auto *first = static_cast<const typename Bytes::value_type *>(data);
            target.insert(target.end(), first, first + size);
          }};
}

} // namespace detail

class Type : public detail::IrHandle<TenonType> {
public:
  using IrHandle::IrHandle;

  TenonTypeKind kind() const { return ir_->type_kind(raw_); }
  TenonElementType element() const { return ir_->type_element(raw_); }
  std::vector<std::int64_t> shape() const { return detail::toVector(ir_->type_shape(raw_)); }
  /// Of a view, in elements.
  std::vector<std::int64_t> strides() const { return detail::toVector(ir_->type_strides(raw_)); }
  /// Of a view: an index into the machine's memories.
  std::uint32_t memory() const { return ir_->type_memory(raw_); }

  std::int64_t elementCount() const {
    std::int64_t count = 1;
    for (std::int64_t size : shape())
      count *= size;
    return count;
  }
};

class Attribute : public detail::IrHandle<TenonAttribute> {
public:
  using IrHandle::IrHandle;

  TenonAttributeKind kind() const { return ir_->attribute_kind(raw_); }

  std::int64_t asInteger() const {
    expect(TENON_ATTRIBUTE_INTEGER, "an integer");
    return ir_->attribute_integer(raw_);
  }
  bool asBool() const {
    expect(TENON_ATTRIBUTE_BOOL, "a bool");
    return ir_->attribute_integer(raw_) != 0;
  }
  double asFloat() const {
    expect(TENON_ATTRIBUTE_FLOAT, "a float");
    return ir_->attribute_float(raw_);
  }
  std::string_view asString() const {
    expect(TENON_ATTRIBUTE_STRING, "a string");
    return detail::toView(ir_->attribute_string(raw_));
  }
  std::vector<std::int64_t> asIntegers() const {
    expect(TENON_ATTRIBUTE_INTEGERS, "an array of integers");
    return detail::toVector(ir_->attribute_integers(raw_));
  }

  /// Of a number, or of a constant's elements.
  Type type() const {
    const TenonType *type = ir_->attribute_type(raw_);
    if (!type)
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "the attribute is neither a number nor a constant");
    return {ir_, type};
  }

  /// A number, or a constant's elements, as memory holds them. Empty for other kinds.
  std::vector<std::uint8_t> bytes() const {
    std::vector<std::uint8_t> bytes;
    const TenonSink sink = detail::appendTo(bytes);
    ir_->attribute_bytes(raw_, &sink);
    return bytes;
  }

  /// A dictionary's entries, sorted by name.
  std::vector<std::pair<std::string_view, Attribute>> entries() const {
    expect(TENON_ATTRIBUTE_DICTIONARY, "a dictionary");
    std::vector<std::pair<std::string_view, Attribute>> entries;
    for (std::size_t index = 0; index < ir_->attribute_entry_count(raw_); ++index)
      entries.emplace_back(detail::toView(ir_->attribute_entry_name(raw_, index)),
                           Attribute(ir_, ir_->attribute_entry_value(raw_, index)));
    return entries;
  }

  std::optional<Attribute> find(std::string_view name) const {
    for (const auto &[key, value] : entries())
      if (key == name)
        return value;
    return std::nullopt;
  }

private:
  void expect(TenonAttributeKind expected, const char *words) const {
    if (kind() != expected)
      throw Error(TENON_ERROR_INVALID_ARGUMENT, std::string("the attribute is not ") + words);
  }
};

class Op;

/// Usable as the key of an unordered container.
class Value : public detail::IrHandle<TenonValue> {
public:
  using IrHandle::IrHandle;

  Type type() const { return {ir_, ir_->value_type(raw_)}; }
  /// Nothing for a block's argument.
  std::optional<Op> definingOp() const;
};

class Block : public detail::IrHandle<TenonBlock> {
public:
  using IrHandle::IrHandle;

  std::vector<Value> arguments() const {
    return collect<Value>(ir_->block_argument_count(raw_), ir_->block_argument);
  }
  std::vector<Op> ops() const;
};

class Op : public detail::IrHandle<TenonOp> {
public:
  using IrHandle::IrHandle;

  /// With its dialect: "tile.for".
  std::string_view name() const { return detail::toView(ir_->op_name(raw_)); }

  std::vector<Value> operands() const {
    return collect<Value>(ir_->op_operand_count(raw_), ir_->op_operand);
  }
  std::vector<Value> results() const {
    return collect<Value>(ir_->op_result_count(raw_), ir_->op_result);
  }
  std::vector<Block> regions() const {
    return collect<Block>(ir_->op_region_count(raw_), ir_->op_region);
  }
  Value operand(std::size_t index) const { return at<Value>(ir_->op_operand, "operand", index); }
  Value result(std::size_t index = 0) const { return at<Value>(ir_->op_result, "result", index); }
  /// The one block of a region.
  Block region(std::size_t index = 0) const { return at<Block>(ir_->op_region, "region", index); }

  /// A dictionary.
  Attribute attributes() const { return {ir_, ir_->op_attributes(raw_)}; }
  Attribute attribute(std::string_view key) const {
    if (std::optional<Attribute> found = attributes().find(key))
      return *found;
    throw lacks("attribute '" + std::string(key) + "'");
  }

  /// The name of the model's node that the op came from; of several, joined by commas.
  std::string sourceNode() const {
    std::string node;
    const TenonSink sink = detail::appendTo(node);
    ir_->op_source_node(raw_, &sink);
    return node;
  }

private:
  template <typename Handle, typename Get>
  Handle at(Get get, const std::string &what, std::size_t index) const {
    if (const auto *raw = get(raw_, index))
      return Handle(ir_, raw);
    throw lacks(what + " " + std::to_string(index));
  }

  Error lacks(const std::string &what) const {
    return {TENON_ERROR_INVALID_ARGUMENT, std::string(name()) + " has no " + what};
  }
};

inline std::optional<Op> Value::definingOp() const {
  if (const TenonOp *op = ir_->value_defining_op(raw_))
    return Op(ir_, op);
  return std::nullopt;
}

inline std::vector<Op> Block::ops() const {
  std::vector<Op> ops;
  for (const TenonOp *op = ir_->block_first_op(raw_); op; op = ir_->op_next(op))
    ops.emplace_back(ir_, op);
  return ops;
}

} // namespace tenon::sdk

template <>
struct std::hash<tenon::sdk::Value> {
  std::size_t operator()(const tenon::sdk::Value &value) const noexcept {
    return std::hash<const TenonValue *>()(value.raw());
  }
};
