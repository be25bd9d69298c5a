#include "core/target/NativeHalf.h"

#include "core/target/Faults.h"
#include "hal/Library.h"

#include <llvm/Config/llvm-config.h>
#include <tenon/sdk/Struct.h>

using namespace mlir;

namespace tenon {
namespace {

llvm::Expected<TenonNativeTable> readTable(const std::filesystem::path &library) {
  hal::Result<void *> entry = hal::loadEntryPoint(library, TENON_NATIVE_ENTRY_NAME);
  if (!entry)
    return fault("cannot load its native half '{0}': {1}", library.string(), entry.error().message);
  const TenonNativeTable *table = reinterpret_cast<TenonNativeEntry>(*entry)();
  if (!table)
    return fault("its native half '{0}' returned no table", library.string());
  return sdk::readStruct(table);
}

llvm::Error checkTable(const TenonNativeTable &table) {
  if (table.llvm_major != LLVM_VERSION_MAJOR)
    return fault("its native half was built for LLVM {0}, but this compiler uses LLVM {1}",
                 table.llvm_major, LLVM_VERSION_MAJOR);
  if (table.terminator_trait_id != TypeID::get<OpTrait::IsTerminator>().getAsOpaquePointer())
    return fault("its native half does not share this compiler's MLIR; build it with clang, "
                 "against the shared libMLIR");
  return requireEntries("native", {{"create", table.create},
                                   {"destroy", table.destroy},
                                   {"register_dialects", table.register_dialects},
                                   {"add_passes", table.add_passes},
                                   {"emit", table.emit}});
}

} // namespace

llvm::Expected<std::unique_ptr<NativeHalf>> NativeHalf::open(MLIRContext *context,
                                                             const std::filesystem::path &library,
                                                             const TenonMachine *machine) {
  llvm::Expected<TenonNativeTable> table = readTable(library);
  if (!table)
    return table.takeError();
  if (llvm::Error error = checkTable(*table))
    return error;

  TenonNativeCompiler *compiler = nullptr;
  auto create = [&](const TenonSink *error) { return table->create(machine, &compiler, error); };
  if (llvm::Error error = callPlugin("creating its native compiler", create))
    return error;
  auto half = std::make_unique<NativeHalf>(*table, compiler);
  if (llvm::Error error = half->loadDialects(context))
    return error;
  return half;
}

llvm::Error NativeHalf::loadDialects(MLIRContext *context) const {
  DialectRegistry registry;
  auto fill = [&](const TenonSink *error) {
    return table_.register_dialects(compiler_.get(), &registry, error);
  };
  if (llvm::Error error = callPlugin("registering its dialects", fill))
    return error;
  OpPassManager pipeline(ModuleOp::getOperationName());
  if (llvm::Error error = addPasses(pipeline))
    return error;
  pipeline.getDependentDialects(registry);

  context->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    context->getOrLoadDialect(name);
  return llvm::Error::success();
}

llvm::Error NativeHalf::addPasses(OpPassManager &pipeline) const {
  return callPlugin("adding its passes", [&](const TenonSink *error) {
    return table_.add_passes(compiler_.get(), &pipeline, error);
  });
}

llvm::Error NativeHalf::emit(ModuleOp kernel, const TenonSink *binary) const {
  return callPlugin("its emitter", [&](const TenonSink *error) {
    return table_.emit(compiler_.get(), kernel.getOperation(), binary, error);
  });
}

} // namespace tenon
