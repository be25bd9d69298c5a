#include "hal/Lanes.h"

#include <numeric>
#include <utility>

namespace tenon::hal {

/// Cuts lanes at their transfers, and times the pieces.
class Batcher {
public:
  explicit Batcher(size_t transferCount) : senders_(transferCount) {}

  void cut(uint32_t device, std::vector<Lanes::Item> items) {
    for (size_t index = 0; index < items.size(); ++index) {
      Lanes::Item &item = items[index];
      const bool followsSend = index != 0 && items[index - 1].sends && !item.sends;
      const bool startsWait = index != 0 && !items[index - 1].receives && item.receives;
      if (index == 0 || followsSend || startsWait)
        pieces_.push_back({.batch = {device}, .isFirst = index == 0});
      Piece &piece = pieces_.back();
      piece.batch.commands.push_back(std::move(item.work.command));
      piece.nanoseconds += item.work.nanoseconds;
      if (item.work.step)
        piece.batch.steps.push_back(*item.work.step);
      if (item.sends)
        senders_[*item.sends] = pieces_.size() - 1;
      if (item.receives)
        piece.transfers.push_back(*item.receives);
    }
  }

  std::vector<Lanes::Batch> sort() && {
    while (timeReadyPieces())
      continue;
    std::vector<size_t> order(pieces_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](size_t piece) { return std::pair(pieces_[piece].ready, piece); });
    std::vector<size_t> places(order.size());
    std::vector<Lanes::Batch> batches;
    for (const size_t index : order) {
      places[index] = batches.size();
      Lanes::Batch &batch = batches.emplace_back(std::move(pieces_[index].batch));
      for (const size_t transfer : pieces_[index].transfers)
        batch.needs.push_back(places[senders_[transfer]]);
    }
    return batches;
  }

private:
  /// A stored prediction may be any number, but sums must stay exact enough to keep the order.
  static constexpr double kLongestPiece = 1e12;

  struct Piece {
    Lanes::Batch batch;
    bool isFirst = false;
    /// Those that it receives.
    std::vector<size_t> transfers;
    /// Never 0, so that it is ready before those that need it.
    double nanoseconds = 1;
    double ready = 0;
    std::optional<double> finish;
  };

  /// Returns whether there were any.
  bool timeReadyPieces() {
    bool hasAdvanced = false;
    for (size_t index = 0; index < pieces_.size(); ++index) {
      Piece &piece = pieces_[index];
      const Piece *previous = piece.isFirst ? nullptr : &pieces_[index - 1];
      const auto finishOf = [&](size_t transfer) { return pieces_[senders_[transfer]].finish; };
      if (piece.finish || (previous && !previous->finish) ||
          !std::ranges::all_of(piece.transfers,
                               [&](size_t transfer) { return finishOf(transfer).has_value(); }))
        continue;
      piece.ready = previous ? previous->ready : 0;
      for (const size_t transfer : piece.transfers)
        piece.ready = std::max(piece.ready, *finishOf(transfer));
      piece.finish = std::max(piece.ready, previous ? *previous->finish : 0) +
                     std::min(piece.nanoseconds, kLongestPiece);
      hasAdvanced = true;
    }
    return hasAdvanced;
  }

  std::vector<Piece> pieces_;
  /// The piece that starts each transfer.
  std::vector<size_t> senders_;
};

void Lanes::Lane::releaseUploads(const Work &work) {
  for (Item &upload : std::exchange(heldUploads, {})) {
    const Program::Range &range = upload.work.writes.front();
    const bool isDue = overlapsAny(range, work.reads) || overlapsAny(range, work.writes);
    (isDue ? items : heldUploads).push_back(std::move(upload));
  }
}

void Lanes::add(uint32_t device, Work work) {
  lanes_[device].releaseUploads(work);
  lanes_[device].items.push_back({std::move(work)});
}

void Lanes::addTransfer(const Program::Transfer &transfer, Command download, Command upload) {
  Item send{.work = {.command = std::move(download), .reads = {transfer.from}},
            .sends = transferCount_};
  Lane &source = lanes_[transfer.from.device];
  source.releaseUploads(send.work);
  const auto writer =
      std::find_if(source.items.rbegin(), source.items.rend(),
                   [&](const Item &item) { return overlapsAny(transfer.from, item.work.writes); });
  source.items.insert(writer.base(), std::move(send));

  Item receive{.work = {.command = std::move(upload), .writes = {transfer.to}},
               .receives = transferCount_++};
  Lane &target = lanes_[transfer.to.device];
  target.releaseUploads(receive.work);
  target.heldUploads.push_back(std::move(receive));
}

std::vector<Lanes::Batch> Lanes::take() {
  Batcher batcher(std::exchange(transferCount_, 0));
  for (uint32_t device = 0; device < lanes_.size(); ++device) {
    Lane lane = std::exchange(lanes_[device], {});
    std::ranges::move(lane.heldUploads, std::back_inserter(lane.items));
    batcher.cut(device, std::move(lane.items));
  }
  return std::move(batcher).sort();
}

} // namespace tenon::hal
