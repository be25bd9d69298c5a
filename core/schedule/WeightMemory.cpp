#include "core/schedule/WeightMemory.h"

#include <llvm/Support/Process.h>

#include <sys/mman.h>

using namespace mlir;

namespace tenon {
namespace {

constexpr size_t kAlignment = 256;
/// A page that was given back is read from the disk next time, so smaller weights keep theirs.
constexpr size_t kTrailBytes = size_t{128} << 20;

void eraseUnusedViews(Value tensor) {
  for (Operation *user : llvm::make_early_inc_range(tensor.getUsers())) {
    if (auto view = dyn_cast<tn::ReshapeOp>(user)) {
      eraseUnusedViews(view);
      if (view->use_empty())
        view.erase();
    }
  }
}

AsmResourceBlob alignedCopy(ArrayRef<char> bytes) {
  AsmResourceBlob copy = allocateWeight(bytes.size());
  PageTrail trail(bytes);
  for (size_t offset = 0; offset < bytes.size(); offset += kTrailBytes) {
    trail.advanceTo(offset);
    llvm::copy(bytes.drop_front(offset).take_front(kTrailBytes), &copy.getMutableData()[offset]);
  }
  return copy;
}

} // namespace

AsmResourceBlob allocateWeight(size_t size) {
  return HeapAsmResourceBlob::allocate(size, kAlignment);
}

void PageTrail::advanceTo(size_t offset) {
  if (offset < released_ + kTrailBytes)
    return;
  const llvm::Align page(llvm::sys::Process::getPageSizeEstimate());
  char *first = const_cast<char *>(weight_.data()) + released_;
  first += llvm::offsetToAlignedAddr(first, page);
  // This is only advice, and nothing is lost if the system does not take it.
  madvise(first, llvm::alignDown(weight_.data() + offset - first, page.value()), MADV_PAGEOUT);
  released_ = offset;
}

void WeightMemory::eraseIfUnused(tn::ConstantOp constant) {
  eraseUnusedViews(constant);
  if (!constant->use_empty())
    return;
  holders_.release(constant);
  constant.erase();
}

void WeightMemory::align() {
  for (auto *resource : holders_.resources()) {
    const ArrayRef<char> bytes = resource->getBlob()->getData();
    if (!llvm::isAddrAligned(llvm::Align(kAlignment), bytes.data()))
      resource->setBlob(alignedCopy(bytes));
  }
}

} // namespace tenon
