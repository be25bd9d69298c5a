// Small random groups, whose every band is judged by visiting every instance.

#include "core/affine/Scheduler.h"
#include "tests/unit/kernels/Dice.h"

#include <gtest/gtest.h>
#include <llvm/ADT/STLExtras.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <map>
#include <numeric>
#include <set>

using namespace mlir;

namespace tenon::test {
namespace {

using polyhedral::Band;
using Group = std::vector<sdk::Statement>;
/// For each statement, its loop in one row.
using Row = SmallVector<unsigned>;

constexpr uint32_t kGroups = 1500;

SmallVector<SmallVector<int64_t>> pointsOf(ArrayRef<int64_t> box) {
  return llvm::map_to_vector(llvm::seq(llvm::product_of(box)), [&](int64_t index) {
    return delinearize(index, computeStrides(box));
  });
}

SmallVector<SmallVector<int64_t>> instancesOf(const sdk::Statement &statement) {
  return pointsOf(llvm::map_to_vector(statement.loops, [](sdk::Loop loop) { return loop.extent; }));
}

int64_t indexAt(const sdk::Subscript &subscript, ArrayRef<int64_t> instance) {
  return std::inner_product(instance.begin(), instance.end(), subscript.steps.begin(),
                            subscript.start);
}

/// Each statement writes a tensor of its own, and most read earlier ones.
class RandomGroup {
public:
  /// A wild group also has reads beyond what was written, and writes that overlap.
  RandomGroup(Dice &dice, bool isWild) : dice_(dice), isWild_(isWild) {
    for (int64_t count = dice.between(2, 4); count > 0; --count)
      statements.push_back(statement());
  }

  Group statements;

private:
  sdk::Statement statement() {
    sdk::Statement result;
    const int64_t rank = dice_.between(1, 3);
    while (std::ssize(result.loops) < rank)
      result.loops.push_back({dice_.pick<int64_t>({1, 2, 3, 3, 3, 3}),
                              dice_.chance(10) ? TENON_LOOP_ROW : TENON_LOOP_PARALLEL});
    if (dice_.chance(3))
      result.loops.push_back({dice_.between(2, 3), TENON_LOOP_REDUCTION});
    if (!shapes_.empty())
      for (int64_t count = dice_.pick<int64_t>({0, 1, 1, 1, 2}); count > 0; --count)
        result.accesses.push_back(read(result));
    result.accesses.push_back(write(result, rank));
    return result;
  }

  sdk::Access access(const sdk::Statement &statement, size_t tensor, uint32_t flags) {
    const SmallVector<int64_t> strides = dice_.each(statement.loopCount(), 0, 3);
    return {static_cast<uint32_t>(tensor), flags, TENON_TYPE_F32, {strides.begin(), strides.end()}};
  }

  sdk::Access write(const sdk::Statement &statement, int64_t rank) {
    sdk::Access result = access(statement, shapes_.size(), TENON_ACCESS_WRITES);
    SmallVector<int64_t> &shape = shapes_.emplace_back();
    for (const int64_t loop : dice_.permutation(rank)) {
      shape.push_back(statement.loops[loop].extent);
      result.subscripts.push_back(subscript(statement, loop, isWild_ && dice_.chance(4)));
    }
    return result;
  }

  sdk::Access read(const sdk::Statement &statement) {
    sdk::Access result = access(statement, dice_.between(0, std::ssize(shapes_) - 1), 0);
    const SmallVector<int64_t> loops = dice_.permutation(statement.loopCount());
    for (auto [dimension, size] : llvm::enumerate(shapes_[result.tensor])) {
      const int64_t loop = loops[dimension % loops.size()];
      sdk::Subscript index = subscript(statement, loop, dice_.chance(6));
      while (!isWild_ && !staysWithin(index, statement, size))
        index = subscript(statement, loop, true);
      result.subscripts.push_back(index);
    }
    return result;
  }

  /// An irregular one may be a slice, a reversal, a window or a constant.
  sdk::Subscript subscript(const sdk::Statement &statement, int64_t loop, bool isIrregular) {
    sdk::Subscript result{std::vector<int64_t>(statement.loopCount(), 0)};
    result.steps[loop] = 1;
    if (isIrregular) {
      for (int64_t &step : result.steps)
        step = dice_.pick<int64_t>({0, 0, 0, 1, 1, 2, -1});
      result.start = dice_.between(0, 2);
    }
    return result;
  }

  static bool staysWithin(const sdk::Subscript &subscript, const sdk::Statement &statement,
                          int64_t size) {
    return llvm::all_of(instancesOf(statement), [&](ArrayRef<int64_t> instance) {
      return indexAt(subscript, instance) >= 0 && indexAt(subscript, instance) < size;
    });
  }

  Dice &dice_;
  bool isWild_;
  SmallVector<SmallVector<int64_t>> shapes_;
};

/// Whether every element is touched in just one iteration of the row, or else never written.
bool isParallelRow(const Group &group, const Row &row) {
  using Element = std::pair<uint32_t, SmallVector<int64_t>>;
  std::map<Element, std::set<int64_t>> writeTimes;
  for (auto [statement, loop] : llvm::zip_equal(group, row)) {
    if (statement.loops[loop] != sdk::Loop{group[0].loops[row[0]].extent, TENON_LOOP_PARALLEL})
      return false;
    for (const SmallVector<int64_t> &instance : instancesOf(statement)) {
      for (const sdk::Access &access : statement.accesses) {
        auto index = [&](const sdk::Subscript &subscript) { return indexAt(subscript, instance); };
        std::set<int64_t> &times =
            writeTimes[{access.tensor, llvm::map_to_vector(access.subscripts, index)}];
        if (access.hasFlags(TENON_ACCESS_WRITES))
          times.insert(instance[loop]);
        else if (times.size() > times.count(instance[loop]))
          return false;
      }
    }
  }
  return true;
}

SmallVector<Row> allRows(const Group &group) {
  auto loopCount = [](const sdk::Statement &statement) -> int64_t { return statement.loopCount(); };
  return llvm::map_to_vector(
      pointsOf(llvm::map_to_vector(group, loopCount)),
      [](ArrayRef<int64_t> row) { return llvm::to_vector_of<unsigned>(row); });
}

/// The most of these rows that use no loop twice.
unsigned greatestDepth(ArrayRef<Row> rows) {
  unsigned depth = 0;
  for (auto [index, row] : llvm::enumerate(rows)) {
    auto isDisjoint = [&](const Row &other) {
      return llvm::equal(row, other, std::not_equal_to());
    };
    const auto rest = llvm::filter_to_vector(rows.drop_front(index + 1), isDisjoint);
    depth = std::max(depth, 1 + greatestDepth(rest));
  }
  return depth;
}

Band bandWith(const Group &group, const Row &row) {
  return polyhedral::bandOf(
      group, llvm::map_to_vector(row, [](unsigned loop) { return SmallVector<unsigned>{loop}; }));
}

Row rowOf(const Band &band, unsigned depth) {
  return llvm::map_to_vector(band.loops, [&](ArrayRef<unsigned> loops) { return loops[depth]; });
}

sdk::ConstraintTree randomTree(Dice &dice, const Group &group) {
  sdk::ConstraintTree tree;
  for (int64_t node = 0, count = dice.between(1, 8); node < count; ++node) {
    const auto statement = static_cast<uint32_t>(dice.between(0, std::ssize(group) - 1));
    const auto constraint = dice.pick<sdk::Constraint>(
        {sdk::Constraint::iterator(dice.between(0, group[statement].loopCount() - 1)),
         sdk::Constraint::sameLoopAs(0), sdk::Constraint::contiguousIn(0),
         sdk::Constraint::parallel()});
    const int64_t parent = dice.between(-1, node - 1);
    tree.nodes.push_back({"",
                          parent < 0 ? TENON_NO_PARENT : static_cast<uint32_t>(parent),
                          {constraint.of(statement)}});
  }
  return tree;
}

/// Those of the tree's branches, and the default.
SmallVector<Band, 0> allBands(const Group &group, const sdk::ConstraintTree &tree) {
  SmallVector<Band, 0> bands;
  polyhedral::scheduleBand(group, tree, [&](const Band &band) {
    bands.push_back(band);
    return false;
  });
  return bands;
}

TEST(BruteForce, TheLegalityCheckAgreesOnEveryRow) {
  std::map<bool, unsigned> verdicts;
  for (const uint32_t seed : llvm::seq(kGroups)) {
    Dice dice(seed);
    const Group group = RandomGroup(dice, seed % 2 == 0).statements;
    for (const Row &row : allRows(group)) {
      const bool isLegal = isParallelRow(group, row);
      ASSERT_EQ(polyhedral::isLegal(group, bandWith(group, row)), isLegal) << "seed " << seed;
      ++verdicts[isLegal];
    }
  }
  EXPECT_GT(verdicts[true], kGroups / 2);
  EXPECT_GT(verdicts[false], kGroups / 2);
}

TEST(BruteForce, EveryBandOfAnyTreeIsLegal) {
  for (const uint32_t seed : llvm::seq(kGroups)) {
    Dice dice(seed);
    const Group group = RandomGroup(dice, seed % 2 == 0).statements;
    for (const Band &band : allBands(group, randomTree(dice, group))) {
      ASSERT_TRUE(polyhedral::isLegal(group, band)) << "seed " << seed;
      for (const unsigned depth : llvm::seq(band.depth()))
        ASSERT_TRUE(isParallelRow(group, rowOf(band, depth))) << "seed " << seed;
    }
  }
}

TEST(BruteForce, TheDefaultBandIsAsDeepAsTheBest) {
  std::set<unsigned> depths;
  for (const uint32_t seed : llvm::seq(kGroups)) {
    Dice dice(seed);
    const Group group = RandomGroup(dice, false).statements;
    const unsigned best = greatestDepth(llvm::filter_to_vector(
        allRows(group), [&](const Row &row) { return isParallelRow(group, row); }));
    ASSERT_EQ(allBands(group, {}).front().depth(), best) << "seed " << seed;
    depths.insert(best);
  }
  EXPECT_EQ(depths, (std::set<unsigned>{0, 1, 2, 3}));
}

TEST(BruteForce, AStatementGetsTheOrderItAsksForExactlyIfThatIsLegal) {
  for (const uint32_t seed : llvm::seq(kGroups)) {
    Dice dice(seed);
    const Group group = {RandomGroup(dice, false).statements.back()};
    const sdk::Statement &statement = group.front();
    const SmallVector<int64_t> shuffled = dice.permutation(statement.loopCount());
    const SmallVector<unsigned> order = llvm::to_vector_of<unsigned>(shuffled);
    // There is at most one reduction loop.
    const bool isLegal = llvm::none_of(ArrayRef(order).drop_back(),
                                       [&](unsigned loop) { return statement.isReduction(loop); });
    ASSERT_EQ(polyhedral::isLegal(group, polyhedral::bandOf(group, order)), isLegal);

    sdk::ConstraintTree tree;
    tree.root().thenLoops("asked", {order.begin(), order.end()}, order.front());
    const Band band = allBands(group, tree).front();
    ASSERT_TRUE(polyhedral::isLegal(group, band)) << "seed " << seed;
    ASSERT_EQ(band.loops[0] == order && band.lanes == order.front(), isLegal) << "seed " << seed;
  }
}

} // namespace
} // namespace tenon::test
