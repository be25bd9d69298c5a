#include "Commands.h"

#include "Hazards.h"
#include "Pipeline.h"

#include <fmt/format.h>

#include <cstring>

namespace tenon::vulkan {
namespace {

using Access = vk::AccessFlagBits;
using Stage = vk::PipelineStageFlagBits;

constexpr vk::PipelineStageFlags kWork = Stage::eComputeShader | Stage::eTransfer;
constexpr vk::AccessFlags kWrites = Access::eShaderWrite | Access::eTransferWrite;

void waitForWrites(const vk::raii::CommandBuffer &buffer, vk::PipelineStageFlags stages,
                   vk::AccessFlags accesses) {
  buffer.pipelineBarrier(kWork, stages, {},
                         vk::MemoryBarrier{.srcAccessMask = kWrites, .dstAccessMask = accesses}, {},
                         {});
}

void waitForWork(const vk::raii::CommandBuffer &buffer) {
  waitForWrites(buffer, kWork, kWrites | Access::eShaderRead | Access::eTransferRead);
}

vk::DescriptorBufferInfo placeOf(const sdk::BufferRange &range) {
  const Allocator::Range &whole = *static_cast<Buffer *>(range.buffer)->range;
  return {whole.buffer(), whole.offset() + range.offset, range.size};
}

/// A batch ends before an upload of what it has downloaded, since the host must pass that on.
size_t batchLength(std::span<const sdk::Command> commands) {
  std::vector<std::pair<uintptr_t, uintptr_t>> downloaded;
  for (size_t index = 0; index < commands.size(); ++index) {
    const sdk::Command &command = commands[index];
    if (!command.host)
      continue;
    const auto begin = reinterpret_cast<uintptr_t>(command.host);
    const uintptr_t end = begin + command.ranges.front().size;
    const auto overlaps = [&](const auto &other) {
      return begin < other.second && other.first < end;
    };
    if (command.kind == TENON_COMMAND_DOWNLOAD)
      downloaded.emplace_back(begin, end);
    else if (std::ranges::any_of(downloaded, overlaps))
      return index;
  }
  return commands.size();
}

} // namespace

Commands::Commands(Device &device, std::span<const sdk::Command> commands)
    : device_(device),
      commandPool_(device.handle(), {.queueFamilyIndex = device.found().queueFamily}) {
  createPools(commands);
  while (!commands.empty()) {
    const size_t length = batchLength(commands);
    recordBatch(commands.first(length));
    commands = commands.subspan(length);
  }
}

void Commands::createPools(std::span<const sdk::Command> commands) {
  uint32_t launches = 0;
  vk::DescriptorPoolSize buffers{.type = vk::DescriptorType::eStorageBuffer};
  for (const sdk::Command &command : commands) {
    if (command.kind == TENON_COMMAND_LAUNCH) {
      ++launches;
      buffers.descriptorCount += command.ranges.size();
    }
  }
  if (launches == 0)
    return;
  descriptorPool_ = device_.handle().createDescriptorPool(
      {.maxSets = launches, .poolSizeCount = 1, .pPoolSizes = &buffers});
  if (!device_.recordsLaunches())
    return;
  const FoundDevice &found = device_.found();
  if (found.handle.getQueueFamilyProperties()[found.queueFamily].timestampValidBits == 0)
    throw sdk::Error(TENON_ERROR_UNSUPPORTED, "the device has no timestamps to time launches with");
  timestamps_ = device_.handle().createQueryPool(
      {.queryType = vk::QueryType::eTimestamp, .queryCount = 2 * launches});
}

void Commands::recordBatch(std::span<const sdk::Command> commands) {
  Batch &batch = batches_.emplace_back(Batch{
      std::move(device_.handle()
                    .allocateCommandBuffers({.commandPool = *commandPool_, .commandBufferCount = 1})
                    .front())});
  batch.commands.begin({});
  waitForWork(batch.commands);
  Hazards hazards;
  for (const sdk::Command &command : commands) {
    // Launches that overlapped would count each other's time.
    if (hazards.needsBarrier(command) || *timestamps_)
      waitForWork(batch.commands);
    if (command.kind == TENON_COMMAND_LAUNCH)
      recordLaunch(command, batch.commands);
    else if (command.ranges.front().size > 0)
      recordCopy(command, batch);
  }
  if (!batch.downloads.empty())
    waitForWrites(batch.commands, Stage::eHost, Access::eHostRead);
  batch.commands.end();
}

void Commands::recordLaunch(const sdk::Command &launch, const vk::raii::CommandBuffer &buffer) {
  const auto &pipeline = *static_cast<Pipeline *>(launch.executable);
  if (launch.ranges.size() != pipeline.header.buffers)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                     fmt::format("a kernel takes {} buffers, and its launch has {}",
                                 pipeline.header.buffers, launch.ranges.size()));
  // The pool frees it.
  const vk::DescriptorSet set = device_.handle()
                                    .allocateDescriptorSets({.descriptorPool = *descriptorPool_,
                                                             .descriptorSetCount = 1,
                                                             .pSetLayouts = &*pipeline.bindings})
                                    .front()
                                    .release();
  std::vector<vk::DescriptorBufferInfo> places(launch.ranges.size());
  std::ranges::transform(launch.ranges, places.begin(), placeOf);
  device_.handle().updateDescriptorSets(
      vk::WriteDescriptorSet{.dstSet = set,
                             .descriptorCount = pipeline.header.buffers,
                             .descriptorType = vk::DescriptorType::eStorageBuffer,
                             .pBufferInfo = places.data()},
      {});
  buffer.bindPipeline(vk::PipelineBindPoint::eCompute, *pipeline.handle);
  buffer.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *pipeline.layout, 0, set, {});
  if (!*timestamps_)
    return buffer.dispatch(pipeline.header.workgroups, 1, 1);

  const uint32_t query = 2 * launches_.size();
  launches_.push_back({.label = launch.label});
  buffer.resetQueryPool(*timestamps_, query, 2);
  buffer.writeTimestamp(Stage::eBottomOfPipe, *timestamps_, query);
  buffer.dispatch(pipeline.header.workgroups, 1, 1);
  buffer.writeTimestamp(Stage::eBottomOfPipe, *timestamps_, query + 1);
}

void Commands::recordCopy(const sdk::Command &copy, Batch &batch) {
  vk::DescriptorBufferInfo from = placeOf(copy.ranges.front());
  vk::DescriptorBufferInfo to = placeOf(copy.ranges.back());
  const uint64_t size = from.range;
  if (copy.kind != TENON_COMMAND_COPY) {
    const bool isUpload = copy.kind == TENON_COMMAND_UPLOAD;
    Transfer transfer{copy.host, size, device_.staging().allocate(size)};
    (isUpload ? from : to) = {transfer.staged->buffer(), transfer.staged->offset(), size};
    (isUpload ? batch.uploads : batch.downloads).push_back(std::move(transfer));
  }
  batch.commands.copyBuffer(from.buffer, to.buffer, vk::BufferCopy{from.offset, to.offset, size});
}

void Commands::run() {
  attempt("run commands", [&] {
    for (const Batch &batch : batches_) {
      for (const Transfer &upload : batch.uploads)
        std::memcpy(upload.staged->data(), upload.host, upload.size);
      device_.execute(*batch.commands);
      for (const Transfer &download : batch.downloads)
        std::memcpy(download.host, download.staged->data(), download.size);
    }
    if (*timestamps_)
      reportLaunches();
  });
}

void Commands::reportLaunches() {
  const uint32_t count = 2 * launches_.size();
  const std::vector<uint64_t> ticks =
      timestamps_
          .getResults<uint64_t>(0, count, count * sizeof(uint64_t), sizeof(uint64_t),
                                vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait)
          .second;
  const FoundDevice &found = device_.found();
  const uint32_t bits =
      found.handle.getQueueFamilyProperties()[found.queueFamily].timestampValidBits;
  const double period = found.handle.getProperties().limits.timestampPeriod;
  for (size_t index = 0; index < launches_.size(); ++index) {
    // The counter may have wrapped around.
    const uint64_t elapsed =
        (ticks[2 * index + 1] - ticks[2 * index]) & (UINT64_MAX >> (64 - bits));
    launches_[index].durationNs = static_cast<double>(elapsed) * period;
    device_.report(launches_[index]);
  }
}

} // namespace tenon::vulkan
