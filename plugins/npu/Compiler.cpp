#include "Compiler.h"

#include "Description.h"
#include "Emitter.h"

#include <tenon/sim/Program.h>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tenon::npu {

using sdk::Verdict;

namespace {

std::string listTypes(const sim::Chip &chip) {
  std::vector<std::string_view> names;
  for (size_t type = 0; type < sim::kTypeNames.size(); ++type)
    if (chip.hasType(static_cast<sim::Type>(type)))
      names.push_back(sim::kTypeNames[type]);
  return fmt::to_string(fmt::join(names, ", "));
}

} // namespace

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
    if (view.kind() != TENON_TYPE_KIND_VIEW)
      continue;
    if (!machine().hasType(view.element()))
      return Verdict::refuse(fmt::format("the NPU's only types are {}", listTypes(chip_)));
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
  if (chip_.matrix.rates.contains(lhs) && rhs == lhs && target == sim::accumulatorOf(lhs))
    return Verdict::accept();
  return Verdict::refuse(fmt::format("the matrix engine cannot multiply {} by {} into {}",
                                     sim::nameOf(lhs), sim::nameOf(rhs), sim::nameOf(target)));
}

Verdict Compiler::vectorEngineHas(const sdk::Arguments &arguments) const {
  const sim::VectorOpInfo &operation = vectorOpNamed(arguments.attribute(0).asString());
  std::vector<sim::Type> sources;
  for (size_t index = 1; index + 1 < arguments.size(); ++index)
    sources.push_back(typeOf(arguments.value(index)));
  sim::Type target = typeOf(arguments.value(arguments.size() - 1));
  std::optional<std::string> reason = operation.refuse(target, sources);
  return reason ? Verdict::refuse(*reason) : Verdict::accept();
}

std::vector<uint8_t> Compiler::emit(sdk::Op kernel) const {
  // A program refuses now, rather than at the first run, whatever the chip cannot do.
  sim::Program program({machine().cores, translate(kernel)}, chip_);
  std::vector<std::byte> binary = sim::encode(program.code());
  const auto *bytes = reinterpret_cast<const uint8_t *>(binary.data());
  return {bytes, bytes + binary.size()};
}

} // namespace tenon::npu
