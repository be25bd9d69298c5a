#include "hal/PluginCall.h"

#include <span>
#include <unistd.h>

namespace tenon::hal {
namespace {

CallBoard *shownOn = nullptr;
thread_local const PluginCall *innermost = nullptr;

/// Null if there are more threads in plugins than slots.
CallBoard::Slot *takeSlot() {
  thread_local const int32_t self = gettid();
  for (CallBoard::Slot &slot : shownOn->slots)
    if (int32_t free = 0; slot.thread.compare_exchange_strong(free, self))
      return &slot;
  return nullptr;
}

void write(std::span<char> field, std::string_view text) {
  field[text.copy(field.data(), field.size() - 1)] = '\0';
}

} // namespace

void showPluginCalls(CallBoard &board) {
  shownOn = &board;
}

bool PluginCall::isShown() {
  return shownOn != nullptr;
}

PluginCall::PluginCall(std::string_view plugin, std::string_view call)
    : plugin_(plugin), call_(call) {
  if (!shownOn)
    return;
  outer_ = innermost;
  slot_ = outer_ ? outer_->slot_ : takeSlot();
  if (!slot_)
    return;
  if (outer_ && plugin_.empty())
    plugin_ = outer_->plugin_;
  innermost = this;
  publish();
}

PluginCall::~PluginCall() {
  if (!slot_)
    return;
  innermost = outer_;
  if (outer_) {
    outer_->publish();
    return;
  }
  // The next thread to take it must not seem to have been there all along.
  slot_->since = std::chrono::steady_clock::time_point::max();
  slot_->thread = 0;
}

void PluginCall::publish() const {
  write(slot_->plugin, plugin_);
  write(slot_->call, call_);
  slot_->since = std::chrono::steady_clock::now();
}

} // namespace tenon::hal
