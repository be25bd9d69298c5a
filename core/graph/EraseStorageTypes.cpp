// A tensor of a storage type is only ever moved, so it may as well be the ui8 of its codes. After
// this pass, only the attributes of the model's arguments and results tell the difference.
#include "core/graph/Passes.h"
#include "core/tn/Ops.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/AttrTypeSubElements.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {

#define GEN_PASS_DEF_ERASESTORAGETYPES
#include "core/graph/Passes.h.inc"

namespace {

bool isStored(Type type) {
  return tn::isStorageType(getElementTypeOrSelf(type));
}

bool touchesStorageTypes(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op))
    return llvm::any_of(function.getArgumentTypes(), isStored);
  return llvm::any_of(op->getOperandTypes(), isStored) ||
         llvm::any_of(op->getResultTypes(), isStored);
}

/// For an op that touches storage types. The verifier of `tn.map` has checked its kind.
bool takesCodesForNumbers(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case([](tn::GatherOp gather) { return isStored(gather.getIndices().getType()); })
      .Case([](tn::ScatterOp scatter) {
        return scatter.getKindAttr() || isStored(scatter.getRows().getType());
      })
      .Default(llvm::IsaPred<tn::BindOp, tn::ContractOp, tn::ConvolveOp, tn::IotaOp, tn::ReduceOp,
                             tn::ScanOp, tn::SortOp, tn::WindowOp>);
}

/// An attribute of a storage type as its codes.
std::optional<Attribute> codesOf(TypedAttr value) {
  if (!isStored(value.getType()))
    return std::nullopt;
  Type byte = IntegerType::get(value.getContext(), 8, IntegerType::Unsigned);
  Type type = tn::withElementType(value.getType(), byte);
  if (auto dense = dyn_cast<DenseElementsAttr>(value))
    return DenseElementsAttr::getFromRawBuffer(cast<ShapedType>(type), dense.getRawData());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(cast<ShapedType>(type), resource.getRawHandle());
  auto real = dyn_cast<FloatAttr>(value);
  APInt code = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(value).getValue();
  return IntegerAttr::get(byte, code.zext(8));
}

void erase(func::FuncOp function) {
  FunctionType declared = function.getFunctionType();
  AttrTypeReplacer replacer;
  replacer.addReplacement(codesOf);
  replacer.addReplacement([](Type type) -> Type {
    return tn::isStorageType(type) ? IntegerType::get(type.getContext(), 8, IntegerType::Unsigned)
                                   : type;
  });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);

  for (auto [index, type] : llvm::enumerate(declared.getInputs()))
    if (isStored(type))
      function.setArgAttr(index, tn::kStoredAttribute, TypeAttr::get(getElementTypeOrSelf(type)));
  for (auto [index, type] : llvm::enumerate(declared.getResults()))
    if (isStored(type))
      function.setResultAttr(index, tn::kStoredAttribute,
                             TypeAttr::get(getElementTypeOrSelf(type)));

  function.walk([](tn::MapOp op) {
    if (op.getKind() == tn::MapKind::Bitcast && op.getType() == op.getOperand(0).getType())
      IRRewriter(op).replaceOp(op, op.getInputs());
  });
}

struct EraseStorageTypes : impl::EraseStorageTypesBase<EraseStorageTypes> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      SmallVector<Operation *> ops;
      function.walk([&](Operation *op) {
        if (touchesStorageTypes(op))
          ops.push_back(op);
      });
      if (auto *const *found = llvm::find_if(ops, takesCodesForNumbers); found != ops.end()) {
        (*found)->emitOpError("computes with a type that is only for storage");
        return signalPassFailure();
      }
      if (!ops.empty())
        erase(function);
    }
  }
};

} // namespace
} // namespace tenon
