// Finds the commands that must wait for earlier ones.
#pragma once

#include <tenon/sdk/Driver.h>

#include <algorithm>
#include <vector>

namespace tenon::vulkan {

/// The ranges that commands have touched since the last barrier.
class Hazards {
public:
  /// Returns whether a barrier must come before `command`, and takes it that one then does.
  bool needsBarrier(const sdk::Command &command) {
    std::vector<Touch> touches;
    for (const sdk::BufferRange &range : command.ranges)
      touches.push_back({range, touches.size() >= inputCountOf(command)});
    const bool depends = std::ranges::any_of(touches, [&](const Touch &touch) {
      return std::ranges::any_of(pending_,
                                 [&](const Touch &earlier) { return touch.follows(earlier); });
    });
    if (depends)
      pending_.clear();
    pending_.insert(pending_.end(), touches.begin(), touches.end());
    return depends;
  }

private:
  struct Touch {
    sdk::BufferRange range;
    bool writes;

    bool follows(const Touch &earlier) const {
      return (writes || earlier.writes) && range.buffer == earlier.range.buffer &&
             range.offset < earlier.range.offset + earlier.range.size &&
             earlier.range.offset < range.offset + range.size;
    }
  };

  static size_t inputCountOf(const sdk::Command &command) {
    if (command.kind == TENON_COMMAND_LAUNCH)
      return command.inputCount;
    return command.kind == TENON_COMMAND_UPLOAD ? 0 : 1;
  }

  std::vector<Touch> pending_;
};

} // namespace tenon::vulkan
