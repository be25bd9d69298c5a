#include "hal/ExecutorPool.h"

namespace tenon::hal {

/// Holds a seat for one run. Its node moves between lists, so that nothing is allocated.
class ExecutorPool::Booking {
public:
  explicit Booking(ExecutorPool &pool) : pool_(pool) {
    const std::thread::id self = std::this_thread::get_id();
    std::unique_lock lock(pool.mutex_);
    if (pool.idle_.empty()) {
      lock.unlock();
      if (Result<Executor> executor = Executor::create(pool.loaded_)) {
        seat_.push_back({*std::move(executor), self});
        return;
      }
      lock.lock();
      pool.freed_.wait(lock, [&] { return !pool.idle_.empty(); });
    }
    const auto own = std::ranges::find(pool.idle_, self, &Seat::lastUser);
    seat_.splice(seat_.end(), pool.idle_, own != pool.idle_.end() ? own : pool.idle_.begin());
    seat_.front().lastUser = self;
  }
  Booking(const Booking &) = delete;
  Booking &operator=(const Booking &) = delete;

  ~Booking() {
    const std::scoped_lock lock(pool_.mutex_);
    pool_.idle_.splice(pool_.idle_.end(), seat_);
    pool_.freed_.notify_one();
  }

  Executor &executor() { return seat_.front().executor; }

private:
  ExecutorPool &pool_;
  std::list<Seat> seat_;
};

Result<std::shared_ptr<ExecutorPool>> ExecutorPool::create(Program program, DevicePool &devices) {
  TENON_TRY_ASSIGN(auto loaded, LoadedProgram::load(std::move(program), devices));
  TENON_TRY_ASSIGN(Executor first, Executor::create(loaded));
  return std::make_shared<ExecutorPool>(std::move(loaded), std::move(first));
}

ExecutorPool::ExecutorPool(std::shared_ptr<const LoadedProgram> loaded, Executor first)
    : loaded_(std::move(loaded)) {
  idle_.push_back({std::move(first)});
}

Result<> ExecutorPool::run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs,
                           RunProfile *profile) {
  return Booking(*this).executor().run(inputs, outputs, profile);
}

} // namespace tenon::hal
