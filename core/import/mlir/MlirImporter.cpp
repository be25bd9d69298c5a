#include "core/import/mlir/MlirImporter.h"

#include "core/graph/Expressions.h"
#include "core/import/CustomOps.h"
#include "core/import/Inputs.h"
#include "core/import/mlir/MlirFile.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon {
namespace {

using namespace importer;

func::FuncOp entryOf(ModuleOp module) {
  if (auto main = module.lookupSymbol<func::FuncOp>("main"))
    return main;
  const auto offered =
      llvm::filter_to_vector(module.getOps<func::FuncOp>(), std::mem_fn(&func::FuncOp::isPublic));
  if (offered.size() == 1)
    return offered.front();
  emitError(module.getLoc(), "the model needs a function @main, or just one that is public");
  return {};
}

/// `role` is "input" or "output". The names are ours, TensorFlow's, or else numbered.
FailureOr<std::vector<hal::DeclaredTensor>> declare(func::FuncOp entry, StringRef role,
                                                    TypeRange types, ArrayAttr attributes) {
  SmallVector<StringRef> converted;
  if (auto names = entry->getAttrOfType<DictionaryAttr>("tf.entry_function"))
    if (auto list = names.getAs<StringAttr>((role + "s").str()))
      list.getValue().split(converted, ',');

  std::vector<hal::DeclaredTensor> tensors;
  for (auto [index, type] : llvm::enumerate(types)) {
    std::string name = converted.size() == types.size() ? converted[index].str()
                                                        : (role + "_" + Twine(index)).str();
    if (auto own =
            attributes
                ? cast<DictionaryAttr>(attributes[index]).getAs<StringAttr>(tn::kNameAttribute)
                : nullptr)
      name = own.str();
    auto shaped = dyn_cast<ShapedType>(type);
    if (!raisedElementType(type) || (shaped && !isa<TensorType>(type)))
      return refuse(entry.getLoc(),
                    "{0} '{1}' is a {2}; Tenon takes tensors and scalars of "
                    "integers and floats",
                    role, name, type);
    hal::DeclaredTensor &tensor =
        tensors.emplace_back(name, toElementType(raisedElementType(type)));
    if (shaped && !shaped.hasRank())
      continue;
    tensor.shape.emplace();
    for (const int64_t size : shaped ? shaped.getShape() : ArrayRef<int64_t>())
      tensor.shape->push_back({ShapedType::isDynamic(size) ? std::nullopt : std::optional(size)});
  }
  return tensors;
}

} // namespace

FailureOr<hal::Signature> readMlirSignature(ModuleOp module) {
  func::FuncOp entry = entryOf(module);
  if (!entry)
    return failure();
  if (entry.getNumResults() == 0)
    return refuse(entry.getLoc(), "the model has no outputs; it must return tensors");
  auto inputs = declare(entry, "input", entry.getArgumentTypes(), entry.getArgAttrsAttr());
  auto outputs = declare(entry, "output", entry.getResultTypes(), entry.getResAttrsAttr());
  if (failed(inputs) || failed(outputs))
    return failure();
  return hal::Signature{*inputs, *outputs};
}

OwningOpRef<ModuleOp> importMlir(ModuleOp module, ArrayRef<hal::InputBinding> inputs,
                                 const Operators &operators) {
  MLIRContext *context = module.getContext();
  const Location nowhere = UnknownLoc::get(context);
  const FailureOr<hal::Signature> signature = readMlirSignature(module);
  if (failed(signature))
    return nullptr;
  const FailureOr<BoundInputs> bound = bindInputs(signature->inputs, inputs, nowhere);
  const FailureOr<CustomOps> custom = CustomOps::load(operators.files, nowhere);
  if (failed(bound) || failed(custom) || failed(lowerUpstream(module)))
    return nullptr;
  if (!bound->symbols.empty()) {
    emitError(nowhere, "a model in TOSA or Linalg needs fixed sizes, and not ranges");
    return nullptr;
  }

  OwningOpRef<ModuleOp> model = ModuleOp::create(nowhere);
  const auto types = llvm::map_to_vector(
      bound->tensors, [](const BoundInput &input) -> Type { return input.type; });
  auto main = func::FuncOp::create(nowhere, "main", FunctionType::get(context, types, {}));
  model->push_back(main);
  func::FuncOp entry = entryOf(module);
  importer::Builder b(*main.addEntryBlock(), entry.getLoc());
  const Values results = Raiser(b, custom->inLinalg).call(entry, main.getArguments());
  if (b.hasFailed())
    return nullptr;
  func::ReturnOp::create(b.ops(), nowhere, results);
  main.setType(FunctionType::get(context, types, ValueRange(results).getTypes()));
  for (auto [index, input] : llvm::enumerate(signature->inputs))
    main.setArgAttr(index, tn::kNameAttribute, StringAttr::get(context, input.name));
  for (auto [index, output] : llvm::enumerate(signature->outputs))
    main.setResultAttr(index, tn::kNameAttribute, StringAttr::get(context, output.name));
  graph::eraseUnused(main);
  return model;
}

} // namespace tenon
