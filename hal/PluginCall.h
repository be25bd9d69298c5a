// Shows another process which plugin each thread is in, so that it can say whose code crashed or
// hung.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

namespace tenon::hal {

/// It lives in memory that both processes map.
struct CallBoard {
  struct Slot {
    /// 0 while the slot is free.
    std::atomic<int32_t> thread = 0;
    /// When the thread last entered or left a call.
    std::atomic<std::chrono::steady_clock::time_point> since =
        std::chrono::steady_clock::time_point::max();
    /// These end with a zero byte. They can be read once the process has stopped.
    std::array<char, 4096> plugin{};
    std::array<char, 128> call{};
  };

  std::array<Slot, 256> slots;
};

/// Call it before there is a second thread. The board must last as long as the process.
void showPluginCalls(CallBoard &board);

/// While it lives, this thread is in a plugin. It costs next to nothing unless there is a board.
class PluginCall {
public:
  static bool isShown();

  /// `plugin` is a name, or a library's path while it is loaded, or empty within another call to
  /// the same plugin. `call` continues "in": "its emitter", "submit". Both must outlive the object.
  PluginCall(std::string_view plugin, std::string_view call);
  PluginCall(const PluginCall &) = delete;
  PluginCall &operator=(const PluginCall &) = delete;
  ~PluginCall();

private:
  void publish() const;

  std::string_view plugin_;
  std::string_view call_;
  const PluginCall *outer_ = nullptr;
  CallBoard::Slot *slot_ = nullptr;
};

} // namespace tenon::hal
