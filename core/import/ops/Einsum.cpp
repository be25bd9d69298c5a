// Einsum, as one contraction for each operand after the first, from left to right.
#include "core/import/Converters.h"

#include <llvm/ADT/StringExtras.h>

#include <map>

using namespace mlir;

namespace tenon::importer {
namespace {

/// A label for each axis. A letter is its own label, and the axes of an ellipsis count up to -1.
using Labels = Sizes;

struct Term {
  Value tensor;
  Labels labels;
};

constexpr StringLiteral kEllipsis = "...";

/// How many of a tensor's axes `text` leaves to its ellipsis.
int64_t ellipsisRank(StringRef text, int64_t rank) {
  return text.contains(kEllipsis) ? std::max<int64_t>(rank - llvm::count_if(text, llvm::isAlpha), 0)
                                  : 0;
}

FailureOr<Labels> parseLabels(Builder &b, StringRef text, int64_t ellipsisAxes) {
  auto [before, after] = text.split(kEllipsis);
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    return b.refuse("'{0}' in the equation must be letters and at most one ellipsis", text);
  Labels labels(before.begin(), before.end());
  if (text.contains(kEllipsis))
    labels.append(axisRange(-ellipsisAxes, 0));
  llvm::append_range(labels, after);
  return labels;
}

FailureOr<SmallVector<Term>> parseOperands(Builder &b, StringRef text, ArrayRef<Value> inputs) {
  SmallVector<StringRef> pieces;
  text.split(pieces, ',');
  if (pieces.size() != inputs.size())
    return b.refuse("the equation has {0} operands, but the node has {1}", pieces.size(),
                    inputs.size());
  SmallVector<Term> terms;
  for (auto [piece, input] : llvm::zip_equal(pieces, inputs)) {
    FailureOr<Labels> labels = parseLabels(b, piece, ellipsisRank(piece, rankOf(input)));
    if (failed(labels))
      return failure();
    if (std::ssize(*labels) != rankOf(input))
      return b.refuse("'{0}' in the equation does not fit {1}", piece, describe(input.getType()));
    terms.push_back({input, *labels});
  }
  return terms;
}

/// What the operands say about a label.
struct Use {
  Extent size = 1;
  int64_t count = 0;
};

/// In the order of an implicit result: the ellipsis, and then by ASCII.
using Uses = std::map<int64_t, Use>;

FailureOr<Uses> collectUses(Builder &b, ArrayRef<Term> terms) {
  Uses uses;
  for (const Term &term : terms) {
    for (auto [label, size] : llvm::zip_equal(term.labels, shapeOf(term.tensor))) {
      Use &use = uses[label];
      if (size != 1 && use.size != 1 && !b.requireEqual(size, use.size))
        return b.refuse("the equation gives axes of sizes {0} and {1} one label", use.size, size);
      use = {size == 1 ? use.size : size, use.count + 1};
    }
  }
  return uses;
}

Labels implicitResult(const Uses &uses) {
  Labels labels;
  for (auto [label, use] : uses)
    if (label < 0 || use.count == 1)
      labels.push_back(label);
  return labels;
}

FailureOr<Labels> parseResult(Builder &b, StringRef text, const Uses &uses) {
  FailureOr<Labels> labels =
      parseLabels(b, text, llvm::count_if(uses, [](const auto &use) { return use.first < 0; }));
  auto isValid = [&](int64_t label) {
    return uses.contains(label) && llvm::count(*labels, label) == 1;
  };
  if (succeeded(labels) && !llvm::all_of(*labels, isValid))
    return b.refuse("the result '{0}' must have distinct labels that the operands have", text);
  return labels;
}

/// The axes of `term` that have `labels`.
Sizes axesOf(const Term &term, ArrayRef<int64_t> labels) {
  return llvm::map_to_vector(labels, [&](int64_t label) -> int64_t {
    return llvm::find(term.labels, label) - term.labels.begin();
  });
}

Labels common(ArrayRef<int64_t> labels, ArrayRef<int64_t> others) {
  return llvm::filter_to_vector(labels,
                                [&](int64_t label) { return llvm::is_contained(others, label); });
}

Labels without(ArrayRef<int64_t> labels, ArrayRef<int64_t> others) {
  return llvm::filter_to_vector(labels,
                                [&](int64_t label) { return !llvm::is_contained(others, label); });
}

/// Drops the axes of size 1 that broadcast against another operand's.
Term dropBroadcastAxes(Builder &b, const Term &term, const Uses &uses) {
  Labels labels;
  Shape shape;
  for (auto [label, size] : llvm::zip_equal(term.labels, shapeOf(term.tensor))) {
    if (size != 1 || uses.at(label).size == 1) {
      labels.push_back(label);
      shape.push_back(size);
    }
  }
  return {b.reshape(term.tensor, shape), labels};
}

/// Makes one axis of each two with the same label: every (size + 1)th of their elements.
Term takeDiagonals(Builder &b, const Term &term) {
  for (auto [second, label] : llvm::enumerate(term.labels)) {
    Sizes pair = {axesOf(term, label).front(), static_cast<int64_t>(second)};
    if (pair[0] == pair[1] || b.hasFailed())
      continue;
    Sizes order = tn::otherAxes(rankOf(term.tensor), pair);
    Labels labels = llvm::map_to_vector(order, [&](int64_t axis) { return term.labels[axis]; });
    Shape shape =
        llvm::map_to_vector(order, [&](int64_t axis) { return shapeOf(term.tensor)[axis]; });
    int64_t size = b.fixed(shapeOf(term.tensor)[second]);
    order.append(pair);
    labels.push_back(label);
    shape.push_back(size * size);
    Value merged = b.reshape(b.transpose(term.tensor, order), shape);
    return takeDiagonals(b, {b.slice(merged, std::ssize(shape) - 1, 0, size, size + 1), labels});
  }
  return term;
}

Term sumAllBut(Builder &b, const Term &term, ArrayRef<int64_t> kept) {
  return {b.reduce(tn::ReduceKind::Sum, term.tensor, axesOf(term, without(term.labels, kept))),
          common(term.labels, kept)};
}

/// Multiplies two terms, and sums over the labels that are not `needed` later.
Term contract(Builder &b, Term lhs, Term rhs, ArrayRef<int64_t> needed) {
  Labels shared = common(lhs.labels, rhs.labels);
  Labels kept = shared;
  llvm::append_range(kept, needed);
  lhs = sumAllBut(b, lhs, kept);
  rhs = sumAllBut(b, rhs, kept);

  Labels batch = common(shared, needed);
  Labels summed = without(shared, needed);
  Labels labels = batch;
  labels.append(without(lhs.labels, shared));
  labels.append(without(rhs.labels, shared));
  return {b.contract(lhs.tensor, rhs.tensor, axesOf(lhs, batch), axesOf(rhs, batch),
                     axesOf(lhs, summed), axesOf(rhs, summed)),
          labels};
}

Outputs convertEinsum(Node &node, Builder &b) {
  std::optional<StringRef> given = node.text("equation");
  if (!given)
    return b.refuse("the required attribute 'equation' is missing");
  std::string text = given->str();
  std::erase(text, ' ');
  auto [left, right] = StringRef(text).split("->");
  FailureOr<SmallVector<Term>> terms = parseOperands(b, left, node.inputs());
  if (failed(terms))
    return failure();
  FailureOr<Uses> uses = collectUses(b, *terms);
  if (failed(uses))
    return failure();
  FailureOr<Labels> result =
      left == text ? FailureOr<Labels>(implicitResult(*uses)) : parseResult(b, right, *uses);
  if (failed(result))
    return failure();

  for (Term &term : *terms) {
    term = takeDiagonals(b, dropBroadcastAxes(b, term, *uses));
    term.tensor = b.widen(term.tensor);
  }
  Term total = terms->front();
  for (size_t next = 1; next < terms->size(); ++next) {
    Labels needed = *result;
    for (const Term &later : llvm::drop_begin(*terms, next + 1))
      needed.append(later.labels);
    total = contract(b, total, (*terms)[next], needed);
  }
  total = sumAllBut(b, total, *result);
  return b.cast(b.transpose(total.tensor, axesOf(total, *result)), elementTypeOf(node.input(0)));
}

} // namespace

void addEinsum(Converters &converters) {
  converters["Einsum"] = {1, convertEinsum};
}

} // namespace tenon::importer
