// Failure inside a plugin is an exception. At the boundary it becomes a status and a message.
#pragma once

#include <tenon/abi/base.h>

#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tenon::sdk {

/// The message is for the user: it names the cause, in lower case and without a final period.
class Error : public std::runtime_error {
public:
  Error(TenonStatus status, const std::string &message)
      : std::runtime_error(message), status_(status) {}

  TenonStatus status() const noexcept { return status_; }

private:
  TenonStatus status_;
};

inline void write(const TenonSink *sink, std::string_view bytes) {
  sink->write(sink->context, bytes.data(), bytes.size());
}

/// Collects what the other side of the boundary writes. It allocates nothing until then.
class StringSink {
public:
  StringSink() = default;
  StringSink(const StringSink &) = delete;
  StringSink &operator=(const StringSink &) = delete;

  const TenonSink *get() const { return &sink_; }
  const std::string &text() const { return text_; }
  std::string take() { return std::exchange(text_, {}); }

private:
  static void append(void *context, const void *data, size_t size) noexcept {
    static_cast<std::string *>(context)->append(static_cast<const char *>(data), size);
  }

  std::string text_;
  TenonSink sink_{&text_, append};
};

/// Runs `body`, and turns whatever it throws into a status and a message in `error`.
template <typename Body>
TenonStatus guard(const TenonSink *error, Body &&body) noexcept {
  try {
    std::forward<Body>(body)();
    return TENON_OK;
  } catch (const Error &failure) {
    write(error, failure.what());
    return failure.status() == TENON_OK ? TenonStatus{TENON_ERROR_INTERNAL} : failure.status();
  } catch (const std::bad_alloc &) {
    write(error, "out of host memory");
    return TENON_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception &failure) {
    write(error, failure.what());
    return TENON_ERROR_INTERNAL;
  } catch (...) {
    write(error, "an exception of an unknown type was thrown");
    return TENON_ERROR_INTERNAL;
  }
}

} // namespace tenon::sdk
