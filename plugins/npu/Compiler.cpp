#include "Compiler.h"

#include "Description.h"
#include "Emitter.h"

#include <tenon/sim/Program.h>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tenon::npu {

using sdk::Verdict;

Compiler::Compiler(sdk::Machine machine)
    : sdk::Compiler(std::move(machine)), chip_(chipOf(this->machine())) {}

std::vector<sdk::Callback> Compiler::callbacks() {
  return {sdk::constraint("AreAddressable", &Compiler::areAddressable),
          sdk::constraint("MatrixEngineHas", &Compiler::matrixEngineHas),
          sdk::constraint("VectorEngineHas", &Compiler::vectorEngineHas)};
}

Verdict Compiler::areAddressable(const sdk::Arguments &views) const {
  auto fitsField = [](int64_t stride) { return std::in_range<int32_t>(stride); };
  for (size_t index = 0; index < views.size(); ++index) {
    sdk::Type view = views.value(index).type();
    if (!toChipType(view.element()))
      return Verdict::refuse(
          fmt::format("the NPU's only types are {}", fmt::join(sim::kTypeNames, ", ")));
    if (view.shape().size() > sim::kRank)
      return Verdict::refuse(fmt::format("an instruction has at most {} dimensions", sim::kRank));
    if (view.elementCount() > sim::kMaxElements)
      return Verdict::refuse(fmt::format("an operand has at most {} elements", sim::kMaxElements));
    if (!std::ranges::all_of(view.strides(), fitsField))
      return Verdict::refuse("a stride must fit in 32 bits");
  }
  return Verdict::accept();
}

Verdict Compiler::matrixEngineHas(const sdk::Arguments &views) const {
  sim::Type lhs = typeOf(views.value(0));
  sim::Type rhs = typeOf(views.value(1));
  sim::Type target = typeOf(views.value(2));
  if (chip_.matrix.steps.contains(lhs) && rhs == lhs && target == sim::widened(lhs))
    return Verdict::accept();
  return Verdict::refuse(fmt::format("the matrix engine cannot multiply {} by {} into {}",
                                     sim::nameOf(lhs), sim::nameOf(rhs), sim::nameOf(target)));
}

Verdict Compiler::vectorEngineHas(const sdk::Arguments &arguments) const {
  const sim::VectorOpInfo &operation = vectorOpNamed(arguments.attribute(0).asString());
  // The last source, just before the target: a select's first is its condition.
  sim::Type type = typeOf(arguments.value(arguments.size() - 2));
  if (operation.accepts(type))
    return Verdict::accept();
  return Verdict::refuse(
      fmt::format("the vector engine has no {} of {}", operation.name, sim::nameOf(type)));
}

std::vector<uint8_t> Compiler::emit(sdk::Op kernel) const {
  std::vector<std::byte> binary = sim::encode(translate(kernel), machine().cores);
  // Decoding refuses now, rather than at the first run, whatever the chip cannot do.
  sim::Program decoded(binary, chip_);
  const auto *bytes = reinterpret_cast<const uint8_t *>(binary.data());
  return {bytes, bytes + binary.size()};
}

} // namespace tenon::npu
