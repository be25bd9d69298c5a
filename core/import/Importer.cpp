#include "core/import/Importer.h"

#include "core/import/CustomOps.h"
#include "core/import/GraphImporter.h"
#include "core/import/Survey.h"
#include "core/tn/Ops.h"

using namespace mlir;

namespace tenon {

bool isMlirText(const std::filesystem::path &model) {
  return model.extension() == ".mlir";
}

FailureOr<hal::Signature> readOnnxSignature(const std::filesystem::path &model,
                                            MLIRContext &context) {
  Location location = UnknownLoc::get(&context);
  FailureOr<importer::ModelFile> file = importer::loadModel(model, location);
  if (failed(file))
    return failure();
  return importer::signatureOf(file->proto.graph(), location);
}

OwningOpRef<ModuleOp> importOnnx(const std::filesystem::path &model,
                                 ArrayRef<hal::InputBinding> inputs, MLIRContext &context,
                                 const Operators &operators) {
  using namespace importer;
  context.loadDialect<func::FuncDialect, tn::TnDialect>();
  Location location = UnknownLoc::get(&context);
  FailureOr<ModelFile> file = loadModel(model, location);
  if (failed(file))
    return nullptr;
  FailureOr<CustomOps> custom = CustomOps::load(operators.files, location);
  if (failed(custom))
    return nullptr;
  file->functions.adopt(std::move(custom->inOnnx));
  file->linalgFunctions = custom->inLinalg;
  file->isWanted = operators.isWanted;
  if (failed(survey(*file, location)))
    return nullptr;
  FailureOr<hal::Signature> signature = signatureOf(file->proto.graph(), location);
  if (failed(signature))
    return nullptr;
  FailureOr<BoundInputs> bound = bindInputs(signature->inputs, inputs, location);
  if (failed(bound))
    return nullptr;

  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  auto types = llvm::map_to_vector(bound->tensors,
                                   [](const BoundInput &input) -> Type { return input.type; });
  auto function = func::FuncOp::create(location, "main", FunctionType::get(&context, types, {}));
  module->push_back(function);
  if (failed(importGraph(*file, *bound, signature->outputs, function)))
    return nullptr;
  return module;
}

} // namespace tenon
