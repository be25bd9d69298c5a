#pragma once

#include <stdexcept>

namespace tenon::sim {

/// A bad description, a malformed binary or a fault in a running program. The message names the
/// cause and is fit to show to a user.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace tenon::sim
