// A forward dataflow analysis finds the accesses that each engine has not yet waited for. Where
// one of them conflicts with an op, a signal and its wait go right before that op. Ops are queued
// in program order, so the pair covers all the earlier work of the signalling engine, around loops
// too, and needs no priming and only one event id.

#include "core/lower/Lower.h"
#include "core/tn/Types.h"

#include <set>

using namespace mlir;

namespace tenon {
namespace {

/// A read or write of one scratchpad buffer.
struct BufferUse {
  uint64_t engine;
  unsigned memory;
  uint64_t begin;
  uint64_t end;
  bool writes;

  auto operator<=>(const BufferUse &) const = default;

  bool conflictsWith(const BufferUse &other) const {
    return engine != other.engine && memory == other.memory && (writes || other.writes) &&
           begin < other.end && other.begin < end;
  }
};

/// An earlier use, and the engines that have since waited for its engine.
using History = std::map<BufferUse, std::set<uint64_t>>;

/// Main memory needs no order: a kernel never reads what it writes there, nor writes it twice.
SmallVector<BufferUse> scratchpadUsesOf(Operation *op) {
  SmallVector<BufferUse> uses;
  const uint64_t engine = op->getAttrOfType<IntegerAttr>("engine").getInt();
  for (OpOperand &operand : op->getOpOperands()) {
    auto alloc =
        operand.get().getDefiningOp<tile::ViewOp>().getBuffer().getDefiningOp<tile::AllocOp>();
    if (!alloc)
      continue;
    const tile::ViewType type = alloc.getType();
    const uint64_t bytes = type.getShape().front() * tn::elementBytes(type.getElementType());
    const bool isTarget = operand.getOperandNumber() + 1 == op->getNumOperands();
    uses.push_back(
        {engine, type.getMemory(), alloc.getAddress(), alloc.getAddress() + bytes, isTarget});
  }
  return uses;
}

void recordWait(History &history, uint64_t from, uint64_t to) {
  for (auto &[use, waiters] : history)
    if (use.engine == from)
      waiters.insert(to);
}

/// Where two paths join, only what both have waited for counts.
void merge(History &history, const History &other) {
  for (const auto &[use, otherWaiters] : other) {
    auto [entry, isNew] = history.try_emplace(use, otherWaiters);
    if (!isNew)
      std::erase_if(entry->second, [&](uint64_t engine) { return !otherWaiters.contains(engine); });
  }
}

void synchronizeWork(Operation *op, History &history) {
  const SmallVector<BufferUse> uses = scratchpadUsesOf(op);
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  for (const BufferUse &use : uses) {
    for (const auto &[earlier, waiters] : history) {
      if (!earlier.conflictsWith(use) || waiters.contains(use.engine))
        continue;
      tile::SignalOp::create(builder, earlier.engine, use.engine, /*event=*/0);
      tile::WaitOp::create(builder, earlier.engine, use.engine, /*event=*/0);
      recordWait(history, earlier.engine, use.engine);
    }
  }
  for (const BufferUse &use : uses)
    history[use].clear();
}

void synchronize(Block &block, History &history) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<tile::ForOp>(op)) {
      // The second visit sees the previous iteration. It only adds waits, so a third finds nothing.
      for (int visit = 0; visit < 2; ++visit) {
        History afterBody = history;
        synchronize(*loop.getBody(), afterBody);
        merge(history, afterBody);
      }
    } else if (auto branch = dyn_cast<tile::IfOp>(op)) {
      History afterElse = history;
      synchronize(branch.getThenRegion().front(), history);
      synchronize(branch.getElseRegion().front(), afterElse);
      merge(history, afterElse);
    } else if (auto wait = dyn_cast<tile::WaitOp>(op)) {
      recordWait(history, wait.getFrom(), wait.getTo());
    } else if (tile::isWorkOp(&op) && !isa<tile::SignalOp>(op)) {
      synchronizeWork(&op, history);
    }
  }
}

} // namespace

void insertSynchronization(tile::KernelOp kernel) {
  History history;
  synchronize(*kernel.getBody(), history);
}

} // namespace tenon
