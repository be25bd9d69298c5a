// Statements written as in an einsum.
#pragma once

#include <tenon/sdk/Schedule.h>

#include <string_view>

namespace tenon::test {

/// The loops are named by letters. Those of the result come first.
class StatementBuilder {
public:
  StatementBuilder(std::string_view names, const std::vector<int64_t> &extents) : names_(names) {
    statement_.type = TENON_TYPE_F32;
    for (const int64_t extent : extents)
      statement_.loops.push_back({extent, TENON_LOOP_PARALLEL});
  }

  StatementBuilder &mark(char loop, TenonLoopKind kind) {
    statement_.loops[names_.find(loop)].kind = kind;
    return *this;
  }

  /// A dense tensor with one loop in each dimension.
  StatementBuilder &reads(uint32_t tensor, std::string_view dimensions, uint32_t flags = 0) {
    const std::vector<int64_t> still(names_.size(), 0);
    sdk::Access access{tensor, flags, TENON_TYPE_F32, still};
    for (const char name : dimensions) {
      const size_t loop = names_.find(name);
      for (int64_t &stride : access.strides)
        stride *= statement_.loops[loop].extent;
      access.strides[loop] += 1;
      access.subscripts.push_back({still});
      access.subscripts.back().steps[loop] = 1;
    }
    statement_.accesses.push_back(std::move(access));
    return *this;
  }

  /// Ends the statement. It reduces along the loops that `dimensions` leaves out.
  sdk::Statement writes(uint32_t tensor, std::string_view dimensions) {
    for (const char name : names_.substr(dimensions.size()))
      mark(name, TENON_LOOP_REDUCTION);
    return reads(tensor, dimensions, TENON_ACCESS_WRITES).statement_;
  }

private:
  std::string_view names_;
  sdk::Statement statement_;
};

constexpr uint32_t kTerm = TENON_ACCESS_IN_REDUCTION;
constexpr uint32_t kFactor = TENON_ACCESS_FACTOR | kTerm;
constexpr uint32_t kWeights = TENON_ACCESS_PACKABLE | kFactor;

/// The loops are m, n and k; `right` lays out the right factor.
inline sdk::Statement product(const std::vector<int64_t> &extents, std::string_view right = "kn",
                              uint32_t flags = kFactor) {
  sdk::Statement statement = StatementBuilder("mnk", extents)
                                 .reads(0, "mk", kFactor)
                                 .reads(1, right, flags)
                                 .writes(2, "mn");
  statement.kind = TENON_CLASS_CONTRACTION;
  return statement;
}

} // namespace tenon::test
