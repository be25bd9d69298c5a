// Runs work that calls plugins in a process of its own, so that their crashes and hangs are errors.
#pragma once

#include "hal/Result.h"

#include <chrono>

namespace tenon::cli {

/// What the child has of its parent.
class Parent {
public:
  Parent(int pipe, bool &hasFinished) : pipe_(pipe), hasFinished_(hasFinished) {}

  /// `line` holds no newline.
  void send(std::string line) const;
  /// Ends the child as it means to, without unwinding anything.
  [[noreturn]] void finish(int status) const;

private:
  int pipe_;
  bool &hasFinished_;
};

/// Returns the status that `work` returned or finished with. If the child crashes, exits otherwise,
/// or stays in one call to a plugin for longer than `patience`, the error names the plugin and the
/// call. Its culprit is the plugin's name, or its library if it was being loaded.
///
/// The caller must have one thread, and must not have started a plugin.
hal::Result<int> runInChild(const std::function<int(const Parent &)> &work,
                            std::chrono::seconds patience,
                            const std::function<void(std::string_view)> &receive = {});

} // namespace tenon::cli
