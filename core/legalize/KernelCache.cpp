#include "core/legalize/KernelCache.h"

#include "core/exec/Ops.h"
#include "core/target/Digest.h"
#include "hal/Files.h"

#include <llvm-c/Core.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/IR/OwningOpRef.h>

#include <dlfcn.h>
#include <link.h>

using namespace mlir;

namespace tenon {
namespace {

/// The library or program that holds this code.
std::filesystem::path ownFile() {
  Dl_info symbol;
  link_map *object = nullptr;
  dladdr1(reinterpret_cast<void *>(&ownFile), &symbol, reinterpret_cast<void **>(&object),
          RTLD_DL_LINKMAP);
  bool isProgram = StringRef(object->l_name).empty();
  return isProgram ? "/proc/self/exe" : object->l_name;
}

llvm::Expected<std::string> identifyCompiler() {
  llvm::Expected<std::string> code = digestOfFile(ownFile());
  if (!code)
    return code.takeError();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return llvm::formatv("{0} LLVM {1}.{2}.{3}", *code, major, minor, patch).str();
}

/// Printed alone, a module includes the bytes of the resources that it refers to.
std::string printWithoutIdentity(ModuleOp kernel) {
  OwningOpRef<ModuleOp> copy = kernel.clone();
  copy->removeSymNameAttr();
  copy.get()->removeDiscardableAttr(exec::kDeviceAttr);
  // Each flag is set, as their defaults follow command-line options.
  auto flags = OpPrintingFlags()
                   .printGenericOpForm()
                   .enableDebugInfo(false)
                   .skipRegions(false)
                   .printNameLocAsPrefix(false)
                   .elideLargeElementsAttrs(std::numeric_limits<int64_t>::max())
                   .elideLargeResourceString(std::numeric_limits<int64_t>::max());
  std::string text;
  llvm::raw_string_ostream out(text);
  copy->print(out, flags);
  return text;
}

/// An entry is this checksum, then the binary. It covers the key, so a renamed entry is damaged.
std::string checksum(StringRef key, StringRef binary) {
  return digest(key.str() + digest(binary));
}

} // namespace

KernelCache::KernelCache(std::filesystem::path folder, uint64_t capacityBytes)
    : folder_(std::move(folder)), capacityBytes_(capacityBytes) {
  if (llvm::Error error = identifyCompiler().moveInto(compilerId_))
    whyUnusable_ = toString(std::move(error));
  else if (folder_.empty())
    whyUnusable_ = "there is no folder for it; set TENON_CACHE_DIR";
}

KernelCache::~KernelCache() {
  if (!hasStored_)
    return;
  llvm::CachePruningPolicy policy;
  policy.Interval = std::chrono::seconds(0);
  policy.Expiration = std::chrono::seconds(0);
  policy.MaxSizeBytes = capacityBytes_;
  llvm::pruneCache(folder_.string(), policy);
}

std::string KernelCache::keyOf(ModuleOp kernel, const Backend &backend) const {
  return digest(compilerId_ + backend.fingerprint() + printWithoutIdentity(kernel));
}

std::optional<std::string> KernelCache::load(StringRef key) const {
  if (!whyUnusable_.empty())
    return std::nullopt;
  auto entry = llvm::MemoryBuffer::getFile(pathOf(key), /*IsText=*/false,
                                           /*RequiresNullTerminator=*/false, /*IsVolatile=*/true);
  if (!entry)
    return std::nullopt;
  StringRef bytes = (*entry)->getBuffer();
  StringRef binary = bytes.substr(kDigestLength);
  if (bytes.take_front(kDigestLength) != checksum(key, binary))
    return std::nullopt;
  return binary.str();
}

void KernelCache::store(MLIRContext *context, StringRef key, StringRef binary) const {
  hal::Result<> written = write(key, binary);
  if (written)
    hasStored_ = true;
  else if (!hasWarned_.exchange(true))
    emitWarning(UnknownLoc::get(context)) << "kernels are not cached: " << written.error().message;
}

hal::Result<> KernelCache::write(StringRef key, StringRef binary) const {
  if (!whyUnusable_.empty())
    return hal::fail("{}", whyUnusable_);
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error)
    return hal::fail("cannot create {}: {}", folder_.string(), error.message());
  return hal::writeFileAtomically(pathOf(key), checksum(key, binary) + binary.str());
}

std::string KernelCache::pathOf(StringRef key) const {
  // llvm::pruneCache touches only files with this prefix.
  return (folder_ / ("llvmcache-" + key.str())).string();
}

} // namespace tenon
