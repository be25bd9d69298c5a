#include "core/affine/Scheduler.h"
#include "tests/unit/affine/Statements.h"

#include <gmock/gmock.h>

namespace tenon::test {
namespace {

using polyhedral::Band;
using sdk::Constraint;
using sdk::ConstraintTree;
using testing::ElementsAre;
using testing::IsEmpty;

Band schedule(const std::vector<sdk::Statement> &statements, const ConstraintTree &tree = {}) {
  const Band band = polyhedral::scheduleBand(statements, tree, [](const Band &) {
                      return true;
                    }).value_or(Band());
  EXPECT_TRUE(polyhedral::isLegal(statements, band));
  return band;
}

/// A square matrix is computed, and then read as `read` says.
std::vector<sdk::Statement> pair(std::string_view read) {
  return {StatementBuilder("ij", {8, 8}).reads(0, "ij").writes(1, "ij"),
          StatementBuilder("ij", {8, 8}).reads(1, read).writes(2, "ij")};
}

TEST(Default, PutsLongStridesOutside) {
  const Band band = schedule(
      {StatementBuilder("ijk", {32, 32, 32}).reads(0, "kij").reads(1, "kij").writes(2, "ijk")});
  EXPECT_THAT(band.loops[0], ElementsAre(0, 2, 1));
  EXPECT_EQ(band.lanes, 1U);
  EXPECT_EQ(band.branch, "default");
}

TEST(Default, ReadsTheLargerFactorOnce) {
  EXPECT_THAT(schedule({product({512, 32, 64})}).loops[0], ElementsAre(0, 1, 2));
  EXPECT_THAT(schedule({product({32, 512, 64})}).loops[0], ElementsAre(1, 0, 2));
}

TEST(Default, PutsRowLoopsInsideParallelOnes) {
  const Band band = schedule(
      {StatementBuilder("ij", {32, 32}).mark('i', TENON_LOOP_ROW).reads(0, "ij").writes(1, "ij")});
  EXPECT_THAT(band.loops[0], ElementsAre(1, 0));
}

TEST(Default, TakesTheLanesThatMostAccessesFollow) {
  EXPECT_EQ(schedule({product({64, 64, 64})}).lanes, 1U);
  EXPECT_EQ(schedule({product({64, 64, 64}, "nk")}).lanes, 2U);
  EXPECT_EQ(schedule({product({64, 64, 64}, "nk", kWeights)}).lanes, 1U);
  EXPECT_EQ(schedule({StatementBuilder("ij", {64, 64}).reads(0, "ij", kTerm).writes(1, "i")}).lanes,
            1U);
  EXPECT_EQ(schedule({StatementBuilder("ij", {64, 64}).reads(0, "ji", kTerm).writes(1, "i")}).lanes,
            0U);
}

TEST(Default, SharesLoopsThroughATranspose) {
  const Band band = schedule(pair("ji"));
  ASSERT_EQ(band.depth(), 2U);
  EXPECT_THAT(band.loops[1], ElementsAre(band.loops[0][1], band.loops[0][0]));
}

TEST(Default, SharesOnlyTheRowsOfTwoProducts) {
  const Band band = schedule({product({8, 8, 8}), StatementBuilder("mnk", {8, 8, 8})
                                                      .reads(2, "mk", kFactor)
                                                      .reads(3, "kn", kFactor)
                                                      .writes(4, "mn")});
  EXPECT_THAT(band.loops, ElementsAre(ElementsAre(0), ElementsAre(0)));
}

TEST(Default, SharesNothingOfAMatrixThatIsReadBothWays) {
  std::vector<sdk::Statement> statements = pair("ij");
  statements[1] = StatementBuilder("ij", {8, 8}).reads(1, "ij").reads(1, "ji").writes(2, "ij");
  EXPECT_THAT(schedule(statements).loops, ElementsAre(IsEmpty(), IsEmpty()));
}

TEST(Default, SharesNothingOfATensorWithoutSubscripts) {
  std::vector<sdk::Statement> statements = pair("ij");
  statements[1].accesses[0].subscripts.clear();
  EXPECT_EQ(schedule(statements).depth(), 0U);
  EXPECT_FALSE(polyhedral::isLegal(statements, polyhedral::bandOf(statements, {{0}, {0}})));
}

TEST(Tree, OverridesTheDefaultAndLeavesItTheRest) {
  ConstraintTree tree;
  tree.root().then("columns", {Constraint::intrinsicN()});
  const Band band = schedule({product({64, 64, 64})}, tree);
  EXPECT_THAT(band.loops[0], ElementsAre(1, 0, 2));
  EXPECT_EQ(band.lanes, 1U);
  EXPECT_EQ(band.branch, "columns");
}

TEST(Tree, GivesTheLanesRoleToOneRow) {
  ConstraintTree tree;
  const auto rows = tree.root().then("rows", {Constraint::intrinsicM(), Constraint::lanes()});
  rows.then("again", {Constraint::contiguousIn(1)});
  rows.then("", {Constraint::parallel()}).then("depth", {Constraint::intrinsicK()});
  const Band band = schedule({product({64, 64, 64})}, tree);
  EXPECT_EQ(band.lanes, 0U);
  EXPECT_EQ(band.branch, "rows/depth");
}

TEST(Tree, APackableFactorIsContiguousAlongItsOwnLoop) {
  ConstraintTree tree;
  tree.root().then("packed", {Constraint::contiguousIn(1)});
  EXPECT_EQ(schedule({product({64, 64, 64}, "nk", kWeights)}, tree).branch, "packed");
  EXPECT_EQ(schedule({product({64, 64, 64}, "nk")}, tree).branch, "default");
}

TEST(Tree, BacktracksFromADeepFailure) {
  ConstraintTree tree;
  tree.root().thenLoops("repeats", {1, 0, 0}, 1);
  tree.root().thenLoops("", {1, 0, 2}, 2);
  const Band band = schedule({product({64, 64, 64})}, tree);
  EXPECT_THAT(band.loops[0], ElementsAre(1, 0, 2));
  EXPECT_EQ(band.lanes, 2U);
  EXPECT_EQ(band.branch, "node 5");
}

TEST(Tree, NeverMovesAReductionOutside) {
  ConstraintTree tree;
  tree.root().then("first", {Constraint::intrinsicK()});
  tree.root().thenLoops("second", {0, 2, 1}, 1);
  const Band band = schedule({product({64, 64, 64})}, tree);
  EXPECT_THAT(band.loops[0], ElementsAre(0, 1, 2));
  EXPECT_EQ(band.branch, "default");
}

TEST(Tree, NeverPartsADependence) {
  ConstraintTree tree;
  tree.root().then("same", {Constraint::iterator(1), Constraint::sameLoopAs(0).of(1)});
  tree.root().then("crossed", {Constraint::iterator(1), Constraint::iterator(0).of(1)});
  EXPECT_EQ(schedule(pair("ij"), tree).branch, "same");
  const Band band = schedule(pair("ji"), tree);
  EXPECT_EQ(band.branch, "crossed");
  EXPECT_THAT(band.loops, ElementsAre(ElementsAre(1, 0), ElementsAre(0, 1)));
}

TEST(Tree, OffersEachDistinctBandOnceUntilOneIsAccepted) {
  ConstraintTree tree;
  tree.root().thenLoops("columns", {1, 0, 2}, 1);
  tree.root().then("columns again", {Constraint::intrinsicN()});
  tree.root().thenLoops("other lanes", {1, 0, 2}, 0);
  for (const std::string wanted : {"default", "none"}) {
    std::vector<std::string> offered;
    const std::optional<Band> band =
        polyhedral::scheduleBand(product({64, 64, 64}), tree, [&](const Band &candidate) {
          offered.push_back(candidate.branch);
          return candidate.branch == wanted;
        });
    EXPECT_THAT(offered, ElementsAre("columns", "other lanes", "default"));
    EXPECT_EQ(band ? band->branch : "none", wanted);
  }
}

TEST(Tree, StopsAtTheBudget) {
  auto branchAfter = [](unsigned failures) {
    ConstraintTree tree;
    for (unsigned count = 0; count < failures; ++count)
      tree.root().then("reduction", {Constraint::intrinsicK()});
    tree.root().then("last", {Constraint::intrinsicN()});
    return schedule({product({64, 64, 64})}, tree).branch;
  };
  EXPECT_EQ(branchAfter(polyhedral::kNodeBudget - 1), "last");
  EXPECT_EQ(branchAfter(polyhedral::kNodeBudget), "default");
}

TEST(Legality, RefusesMalformedBands) {
  const sdk::Statement statement = product({4, 4, 4});
  auto isLegal = [&](const llvm::SmallVector<unsigned> &loops, unsigned lanes) {
    return polyhedral::isLegal(statement, polyhedral::bandOf(statement, loops, lanes));
  };
  EXPECT_TRUE(isLegal({1, 0, 2}, 2));
  EXPECT_FALSE(isLegal({0, 2, 1}, 0));
  EXPECT_FALSE(isLegal({0, 1}, 0));
  EXPECT_FALSE(isLegal({0, 0, 2}, 0));
  EXPECT_FALSE(isLegal({0, 1, 3}, 0));
  EXPECT_FALSE(isLegal({0, 1, 2}, 3));

  Band skewed = schedule({statement});
  skewed.rows[0][0].coefficients[1] = 1;
  EXPECT_FALSE(polyhedral::isLegal(statement, skewed));
}

} // namespace
} // namespace tenon::test
