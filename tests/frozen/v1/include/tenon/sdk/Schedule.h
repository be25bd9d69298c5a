// What a plugin is asked about fusion and loop order, and the constraint tree with which it
// answers. <tenon/abi/schedule.h> describes each field.
#pragma once

#include <tenon/abi/schedule.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace tenon::sdk {

struct FusionGroup {
  TenonOpClass kind = TENON_CLASS_ELEMENTWISE;
  std::vector<std::string> operations = {};
  TenonGroupWork work = {};

  auto fields() const {
    return std::tie(kind, operations, work.type, work.macs, work.simple_operations,
                    work.slow_operations, work.bytes);
  }
  bool operator==(const FusionGroup &other) const { return fields() == other.fields(); }
};

struct Loop {
  int64_t extent = 1;
  TenonLoopKind kind = TENON_LOOP_PARALLEL;

  auto fields() const { return std::tie(extent, kind); }
  bool operator==(const Loop &other) const { return fields() == other.fields(); }
};

struct Subscript {
  std::vector<int64_t> steps = {};
  int64_t start = 0;

  auto fields() const { return std::tie(steps, start); }
  bool operator==(const Subscript &other) const { return fields() == other.fields(); }
};

struct Access {
  uint32_t tensor = 0;
  uint32_t flags = 0;
  TenonElementType type = TENON_TYPE_UNKNOWN;
  std::vector<int64_t> strides = {};
  uint64_t gatheredLoops = 0;
  std::vector<Subscript> subscripts = {};

  bool hasFlags(uint32_t wanted) const { return (flags & wanted) == wanted; }
  bool gathersAlong(unsigned loop) const { return loop < 64 && (gatheredLoops >> loop & 1) != 0; }
  /// Whether the element changes along `loop`.
  bool uses(unsigned loop) const { return strides[loop] != 0 || gathersAlong(loop); }

  auto fields() const { return std::tie(tensor, flags, type, strides, gatheredLoops, subscripts); }
  bool operator==(const Access &other) const { return fields() == other.fields(); }
};

struct Statement {
  TenonOpClass kind = TENON_CLASS_ELEMENTWISE;
  TenonElementType type = TENON_TYPE_UNKNOWN;
  std::vector<Loop> loops = {};
  std::vector<Access> accesses = {};
  TenonOperations perTerm = {};
  TenonOperations perResult = {};

  unsigned loopCount() const { return static_cast<unsigned>(loops.size()); }
  bool isReduction(unsigned loop) const { return loops[loop].kind == TENON_LOOP_REDUCTION; }
  bool hasFactors() const {
    return accesses.size() >= 2 && accesses[0].hasFlags(TENON_ACCESS_FACTOR);
  }

  /// Whether `access` is a factor, and `loop` a loop of the result that no other factor uses.
  bool usesAlone(unsigned access, unsigned loop) const {
    return hasFactors() && access < 2 && !isReduction(loop) && accesses[access].uses(loop) &&
           !accesses[1 - access].uses(loop);
  }

  /// Whether the core would repack `access` if `lanes` were the lanes loop.
  bool packs(unsigned access, unsigned lanes) const {
    return accesses[access].hasFlags(TENON_ACCESS_PACKABLE) && usesAlone(access, lanes);
  }

  /// Whether the elements of `access` would lie side by side if `lanes` were the lanes loop.
  bool isContiguous(unsigned access, unsigned lanes) const {
    return packs(access, lanes) ||
           (accesses[access].strides[lanes] == 1 && !accesses[access].gathersAlong(lanes));
  }

  auto fields() const {
    return std::tie(kind, type, loops, accesses, perTerm.simple, perTerm.slow, perResult.simple,
                    perResult.slow);
  }
  bool operator==(const Statement &other) const { return fields() == other.fields(); }
};

/// What the loop that a row picks of one statement must be.
struct Constraint {
  TenonConstraintKind kind = TENON_CONSTRAINT_PARALLEL;
  uint32_t statement = 0;
  uint32_t argument = 0;

  static Constraint iterator(uint32_t loop) { return {TENON_CONSTRAINT_ITERATOR, 0, loop}; }
  static Constraint sameLoopAs(uint32_t other) { return {TENON_CONSTRAINT_SAME_LOOP, 0, other}; }
  static Constraint parallel() { return {TENON_CONSTRAINT_PARALLEL}; }
  static Constraint lanes() { return {TENON_CONSTRAINT_LANES}; }
  static Constraint contiguousIn(uint32_t access) {
    return {TENON_CONSTRAINT_CONTIGUOUS, 0, access};
  }
  static Constraint intrinsicM() { return {TENON_CONSTRAINT_INTRINSIC_M}; }
  static Constraint intrinsicN() { return {TENON_CONSTRAINT_INTRINSIC_N}; }
  static Constraint intrinsicK() { return {TENON_CONSTRAINT_INTRINSIC_K}; }

  /// The same, for another statement than the first.
  Constraint of(uint32_t other) const { return {kind, other, argument}; }

  auto fields() const { return std::tie(kind, statement, argument); }
  bool operator==(const Constraint &other) const { return fields() == other.fields(); }
};

/// A plugin's preferences, row by row from the outermost. What is added first is tried first:
///
///   ConstraintTree tree;
///   auto columns = tree.root().then("columns", {Constraint::intrinsicN(), Constraint::lanes()});
///   columns.then("rows", {Constraint::intrinsicM()});
///   columns.then("any", {Constraint::parallel()});
///   tree.root().thenLoops("transposed", {1, 0, 2}, /*lanes=*/0);
struct ConstraintTree {
  struct Node {
    std::string name;
    uint32_t parent = TENON_NO_PARENT;
    std::vector<Constraint> constraints = {};

    auto fields() const { return std::tie(name, parent, constraints); }
    bool operator==(const Node &other) const { return fields() == other.fields(); }
  };

  /// A place in a tree. It is valid while the tree stays where it is.
  class Branch {
  public:
    Branch(ConstraintTree &tree, uint32_t node) : tree_(&tree), node_(node) {}

    /// Adds an alternative for the next row. The name may be empty.
    Branch then(std::string name, std::vector<Constraint> constraints) const {
      tree_->nodes.push_back({std::move(name), node_, std::move(constraints)});
      return {*tree_, static_cast<uint32_t>(tree_->nodes.size() - 1)};
    }

    /// Adds an alternative that fixes the first statement's next rows, and gives the lanes role to
    /// the loop `lanes` among them.
    Branch thenLoops(std::string name, const std::vector<unsigned> &loops, unsigned lanes) const {
      Branch last = *this;
      for (const unsigned loop : loops) {
        std::vector<Constraint> constraints = {Constraint::iterator(loop)};
        if (loop == lanes)
          constraints.push_back(Constraint::lanes());
        last = last.then(std::exchange(name, {}), std::move(constraints));
      }
      return last;
    }

  private:
    ConstraintTree *tree_;
    uint32_t node_;
  };

  /// Each comes after its parent.
  std::vector<Node> nodes;

  Branch root() { return {*this, TENON_NO_PARENT}; }

  bool operator==(const ConstraintTree &other) const { return nodes == other.nodes; }
};

} // namespace tenon::sdk
