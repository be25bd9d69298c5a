#pragma once

#include <stdexcept>
#include <string>

namespace tenon::sim {

/// A bad description, a malformed binary or a fault in a running program. The message names the
/// cause and is fit to show to a user.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// An instruction that a chip can never run.
class InvalidInstruction : public Error {
public:
  InvalidInstruction(size_t index, const std::string &message) : Error(message), index_(index) {}

  size_t index() const { return index_; }

private:
  size_t index_;
};

} // namespace tenon::sim
