#include "core/ReadModel.h"

#include "core/Verifiers.h"
#include "core/import/mlir/MlirFile.h"
#include "core/import/mlir/MlirImporter.h"
#include "core/plan/Interface.h"
#include "hal/Declarations.h"

using namespace mlir;

namespace tenon {
namespace {

LogicalResult verifyWholeGraph(ModuleOp model) {
  const func::FuncOp main = findMain(model);
  if (!main || failed(verifyGraph(main)))
    return failure();
  for (Operation &op : model.getOps())
    if (&op != main)
      return op.emitOpError("is beside @main, which must be the whole model");
  return success();
}

} // namespace

FailureOr<hal::Signature> readSignature(const std::filesystem::path &model, MLIRContext &context) {
  if (!isMlirText(model))
    return readOnnxSignature(model, context);
  const OwningOpRef<ModuleOp> module = importer::parseMlir(model, context);
  if (module && !importer::isInTn(*module))
    return readMlirSignature(*module);
  if (!module || failed(verifyWholeGraph(*module)))
    return failure();
  return hal::signatureOf(interfaceOf(findMain(*module)));
}

OwningOpRef<ModuleOp> readModel(const hal::CompileRequest &request, MLIRContext &context,
                                const Backends &backends) {
  auto isWanted = [&](StringRef name) {
    return llvm::any_of(llvm::seq(backends.size()),
                        [&](unsigned device) { return backends[device].mentions(name); });
  };
  const Operators operators{request.operators, isWanted};
  if (!isMlirText(request.model))
    return importOnnx(request.model, request.inputs, context, operators);
  OwningOpRef<ModuleOp> module = importer::parseMlir(request.model, context);
  if (module && !importer::isInTn(*module))
    return importMlir(*module, request.inputs, operators);
  return module && succeeded(verifyWholeGraph(*module)) ? std::move(module) : nullptr;
}

hal::Program interfaceOf(func::FuncOp main) {
  return {.symbols = symbolsOf(main), .inputs = inputsOf(main), .outputs = outputsOf(main)};
}

} // namespace tenon
