#include "core/graph/Attention.h"

using namespace mlir;

namespace tenon::graph {

AttentionParameters AttentionParameters::of(tn::CompositeOp attention) {
  const DictionaryAttr given = attention.getParameters();
  auto real = [&](StringRef name) {
    auto number = given.getAs<FloatAttr>(name);
    return number ? std::optional(number.getValueAsDouble()) : std::nullopt;
  };
  auto flag = [&](StringRef name) {
    auto truth = given.getAs<BoolAttr>(name);
    return truth && truth.getValue();
  };
  auto past = given.getAs<IntegerAttr>("past_length");
  return {.scale = real("scale").value_or(1),
          .softcap = real("softcap").value_or(0),
          .isCausal = flag("causal"),
          .pastLength = past ? past.getInt() : 0,
          .zeroesNan = flag("nan_to_zero"),
          .maskedScore = real("masked_score")};
}

SmallVector<NamedAttribute> AttentionParameters::attributes(Builder &builder) const {
  SmallVector<NamedAttribute> all = {{"scale", builder.getF64FloatAttr(scale)},
                                     {"softcap", builder.getF64FloatAttr(softcap)},
                                     {"causal", builder.getBoolAttr(isCausal)},
                                     {"past_length", builder.getI64IntegerAttr(pastLength)},
                                     {"nan_to_zero", builder.getBoolAttr(zeroesNan)}};
  if (maskedScore)
    all.emplace_back("masked_score", builder.getF64FloatAttr(*maskedScore));
  return all;
}

} // namespace tenon::graph
