// Memory that outlives a run, and that devices can use in place: the caller's, or a device's own.
#pragma once

#include "hal/Device.h"
#include "hal/Tensor.h"

#include <cstdlib>
#include <list>
#include <mutex>

namespace tenon::hal {

/// Keeps an object that refers to storage, until its owner or any of that storage ends the lease.
class Lease {
public:
  explicit Lease(std::shared_ptr<void> object) : object_(std::move(object)) {}

  /// Thread-safe. The object is gone when it returns.
  void end() {
    const std::scoped_lock lock(mutex_);
    object_.reset();
  }

private:
  std::mutex mutex_;
  std::shared_ptr<void> object_;
};

/// Any number of runs may read it at once. One that writes it must have it to itself.
class Storage {
public:
  enum class Kind : uint8_t {
    /// The caller's host memory.
    Borrowed,
    /// Host memory that grows to hold what is written.
    Host,
    /// Memory of whichever device wrote it last.
    Device,
  };

  struct Resident {
    Device device;
    Buffer buffer;
    uint64_t capacity = 0;
    /// The elements are stored at these bounds.
    TensorType layout;
  };

  /// The memory must outlive the storage, and be aligned for its elements.
  explicit Storage(std::span<std::byte> borrowed);
  explicit Storage(Kind kind);
  Storage(const Storage &) = delete;
  Storage &operator=(const Storage &) = delete;
  ~Storage();

  Kind kind() const { return kind_; }
  /// No other memory has it. It changes when the storage grows or moves.
  uint64_t id() const { return id_; }
  /// Empty on a device.
  std::span<std::byte> host() const { return host_; }
  /// Null until a device has written it.
  const Resident *resident() const { return resident_ ? &*resident_ : nullptr; }

  bool holds(const TensorType &type) const;
  bool overlaps(const Storage &other) const;

  /// For Kind::Host. It keeps the contents.
  Result<> reserve(size_t size);
  /// For Kind::Device. The contents become undefined.
  Result<> reserve(const Device &device, const TensorType &layout);

  /// The host memory as a buffer, which lasts as long as the id. Thread-safe.
  Result<const Buffer *> importTo(const Device &device);
  /// Ends the lease before the id changes. Thread-safe.
  void add(const std::shared_ptr<Lease> &lease);

private:
  struct Free {
    void operator()(std::byte *memory) const { std::free(memory); }
  };

  /// Drops all that refers to the memory.
  void retire();

  Kind kind_;
  uint64_t id_;
  std::unique_ptr<std::byte, Free> owned_;
  std::span<std::byte> host_;
  std::optional<Resident> resident_;
  /// Guards what follows.
  std::mutex mutex_;
  std::list<std::pair<Device, Buffer>> imports_;
  std::vector<std::weak_ptr<Lease>> leases_;
};

bool isOnDevice(const Tensor &tensor);

/// The elements of a tensor that is not on a device. Its storage must hold it.
std::span<const std::byte> hostBytes(const Tensor &tensor);

/// Copies the elements, from wherever they are, to memory that stores them at `bounds`.
Result<> copyElements(const Tensor &tensor, std::byte *to, const Shape &bounds);

/// A copy that has the elements in its `data`.
Result<Tensor> copyToHost(const Tensor &tensor);

} // namespace tenon::hal
