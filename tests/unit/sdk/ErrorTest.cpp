#include <tenon/sdk/Error.h>

#include <gtest/gtest.h>

namespace tenon::sdk {
namespace {

using Outcome = std::pair<TenonStatus, std::string>;

template <typename Exception>
Outcome guardThrowing(Exception exception) {
  StringSink error;
  const TenonStatus status = guard(error.get(), [&] { throw Exception(exception); });
  return {status, error.take()};
}

TEST(Guard, TurnsEveryExceptionIntoAStatusAndAMessage) {
  EXPECT_EQ(guardThrowing(Error(TENON_ERROR_UNSUPPORTED, "no")),
            Outcome(TENON_ERROR_UNSUPPORTED, "no"));
  EXPECT_EQ(guardThrowing(std::bad_alloc()),
            Outcome(TENON_ERROR_OUT_OF_MEMORY, "out of host memory"));
  EXPECT_EQ(guardThrowing(std::logic_error("bug")), Outcome(TENON_ERROR_INTERNAL, "bug"));
  EXPECT_EQ(guardThrowing(42),
            Outcome(TENON_ERROR_INTERNAL, "an exception of an unknown type was thrown"));
}

TEST(Guard, NeverReportsAnExceptionAsSuccess) {
  EXPECT_EQ(guardThrowing(Error(TENON_OK, "odd")), Outcome(TENON_ERROR_INTERNAL, "odd"));
}

} // namespace
} // namespace tenon::sdk
