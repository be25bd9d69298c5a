#include "hal/Storage.h"

#include "hal/Stretches.h"

#include <algorithm>
#include <atomic>
#include <functional>

namespace tenon::hal {
namespace {

/// No device that imports host memory asks for more than a page.
constexpr size_t kPageSize = 4096;

uint64_t nextId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

} // namespace

Storage::Storage(std::span<std::byte> borrowed)
    : kind_(Kind::Borrowed), id_(nextId()), host_(borrowed) {}

Storage::Storage(Kind kind) : kind_(kind), id_(nextId()) {}

Storage::~Storage() {
  retire();
}

bool Storage::holds(const TensorType &type) const {
  if (kind_ != Kind::Device)
    return type.byteSize() <= host_.size();
  return resident_ && type.element == resident_->layout.element &&
         std::ranges::equal(type.shape, resident_->layout.shape, std::less_equal());
}

bool Storage::overlaps(const Storage &other) const {
  const std::less before;
  return this == &other || (before(host_.data(), other.host_.data() + other.host_.size()) &&
                            before(other.host_.data(), host_.data() + host_.size()));
}

Result<> Storage::reserve(size_t size) {
  if (size <= host_.size())
    return {};
  void *memory = nullptr;
  if (posix_memalign(&memory, size < kPageSize ? alignof(std::max_align_t) : kPageSize, size) != 0)
    return tl::unexpected(
        Error{fmt::format("the host cannot allocate {} bytes", size), TENON_ERROR_OUT_OF_MEMORY});
  retire();
  std::ranges::copy(host_, static_cast<std::byte *>(memory));
  owned_.reset(static_cast<std::byte *>(memory));
  host_ = {owned_.get(), size};
  return {};
}

Result<> Storage::reserve(const Device &device, const TensorType &layout) {
  const uint64_t size = layout.byteSize();
  if (resident_ && resident_->device == device && size <= resident_->capacity) {
    resident_->layout = layout;
    return {};
  }
  retire();
  resident_.reset();
  TENON_TRY_ASSIGN(Buffer buffer, device.allocate(size));
  resident_ = Resident{device, std::move(buffer), size, layout};
  return {};
}

Result<const Buffer *> Storage::importTo(const Device &device) {
  const std::scoped_lock lock(mutex_);
  for (const auto &[importer, buffer] : imports_)
    if (importer == device)
      return &buffer;
  TENON_TRY_ASSIGN(Buffer buffer, device.import(host_));
  return &imports_.emplace_back(device, std::move(buffer)).second;
}

void Storage::add(const std::shared_ptr<Lease> &lease) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(leases_, [](const std::weak_ptr<Lease> &earlier) { return earlier.expired(); });
  leases_.push_back(lease);
}

void Storage::retire() {
  for (const std::weak_ptr<Lease> &held : leases_)
    if (const std::shared_ptr<Lease> lease = held.lock())
      lease->end();
  leases_.clear();
  imports_.clear();
  id_ = nextId();
}

bool isOnDevice(const Tensor &tensor) {
  return tensor.storage && tensor.storage->kind() == Storage::Kind::Device;
}

std::span<const std::byte> hostBytes(const Tensor &tensor) {
  if (tensor.storage)
    return tensor.storage->host().first(tensor.type.byteSize());
  return tensor.data;
}

Result<> copyElements(const Tensor &tensor, std::byte *to, const Shape &bounds) {
  if (!isOnDevice(tensor)) {
    copyOnHost(tensor.type, hostBytes(tensor).data(), tensor.type.shape, to, bounds);
    return {};
  }
  const Storage::Resident &resident = *tensor.storage->resident();
  std::vector<std::byte> stored(resident.layout.byteSize());
  if (stored.empty())
    return {};
  const Command download =
      Command::download(resident.buffer.range(0, stored.size()), stored.data());
  // The status would tell the caller that the device which it runs on is at fault.
  if (const Result<> outcome = resident.device.execute({&download, 1}); !outcome)
    return fail("cannot read a tensor on '{}': {}", resident.device.target().name(),
                outcome.error().message);
  copyOnHost(tensor.type, stored.data(), resident.layout.shape, to, bounds);
  return {};
}

Result<Tensor> copyToHost(const Tensor &tensor) {
  Tensor copy{tensor.type, std::vector<std::byte>(tensor.type.byteSize())};
  TENON_TRY(copyElements(tensor, copy.data.data(), copy.type.shape));
  return copy;
}

} // namespace tenon::hal
