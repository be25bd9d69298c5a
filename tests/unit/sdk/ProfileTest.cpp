#include <tenon/sdk/Profile.h>

#include <gtest/gtest.h>

namespace tenon::sdk {
namespace {

TEST(Counters, AddUpButForPeaksAndTheArea) {
  Counters totals = {{"cycles", 3}, {"peak.l1", 8}, {"area_um2", 5}};
  accumulate(totals, {{"cycles", 4}, {"peak.l1", 6}, {"area_um2", 5}, {"peak.l2", 1}});
  EXPECT_EQ(totals, (Counters{{"cycles", 7}, {"peak.l1", 8}, {"area_um2", 5}, {"peak.l2", 1}}));
}

} // namespace
} // namespace tenon::sdk
