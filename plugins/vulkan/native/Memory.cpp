// A shader cannot cast a pointer. So a buffer is declared once as an array of scalars, and again as
// an array of each vector type in which it is accessed with alignment. Other vectors go by lanes.

#include "Shader.h"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace tenon::vulkan {
namespace {

class MemoryLowering {
public:
  MemoryLowering(func::FuncOp kernel, spirv::ModuleOp shader)
      : builder_(kernel.getLoc(), kernel.getContext()), shader_(shader),
        inputCount_(kernel->getAttrOfType<IntegerAttr>("tenon.inputs").getInt()) {}

  void lower(Operation *op) {
    builder_.setInsertionPoint(op);
    TypeSwitch<Operation *>(op)
        .Case<vector::LoadOp, memref::LoadOp>([&](auto access) {
          access.replaceAllUsesWith(load(placeOf(access, 0), access.getType()));
          access.erase();
        })
        .Case<vector::StoreOp, memref::StoreOp>([&](auto access) {
          store(access->getOperand(0), placeOf(access, 1));
          access.erase();
        });
  }

private:
  struct Place {
    Value memory;
    Value position;
    bool isWhole;
  };

  template <typename Access>
  static Place placeOf(Access access, unsigned operand) {
    const Value memory = access->getOperand(operand);
    return {memory, access.getIndices().front(),
            access.getAlignment() && isa<BlockArgument>(memory)};
  }

  Value load(const Place &place, Type type) {
    auto vector = dyn_cast<VectorType>(type);
    if (!vector || place.isWhole)
      return spirv::LoadOp::create(builder_, pointerTo(place, type, 0));
    const auto lanes =
        llvm::map_to_vector(llvm::seq(vector.getNumElements()), [&](int64_t lane) -> Value {
          return spirv::LoadOp::create(builder_, pointerTo(place, vector.getElementType(), lane));
        });
    return vector::FromElementsOp::create(builder_, vector, lanes);
  }

  void store(Value value, const Place &place) {
    auto vector = dyn_cast<VectorType>(value.getType());
    if (!vector || place.isWhole) {
      spirv::StoreOp::create(builder_, pointerTo(place, value.getType(), 0), value);
      return;
    }
    for (const int64_t lane : llvm::seq(vector.getNumElements()))
      spirv::StoreOp::create(builder_, pointerTo(place, vector.getElementType(), lane),
                             vector::ExtractOp::create(builder_, value, lane));
  }

  Value word(int64_t value) { return arith::ConstantIntOp::create(builder_, value, 32); }

  Value pointerTo(const Place &place, Type unit, int64_t lane) {
    Value index = arith::IndexCastOp::create(builder_, builder_.getI32Type(), place.position);
    index = builder_.createOrFold<arith::AddIOp>(index, word(lane));
    if (auto vector = dyn_cast<VectorType>(unit))
      index = arith::ShRUIOp::create(builder_, index, word(llvm::Log2_64(vector.getNumElements())));
    SmallVector<Value, 2> path = {index};
    if (isa<BlockArgument>(place.memory))
      path.insert(path.begin(),
                  spirv::ConstantOp::getZero(index.getType(), builder_.getLoc(), builder_));
    const Value array = spirv::AddressOfOp::create(builder_, variableFor(place.memory, unit));
    return spirv::AccessChainOp::create(builder_, array, path);
  }

  spirv::GlobalVariableOp variableFor(Value memory, Type unit) {
    auto [entry, isNew] = variables_.try_emplace({memory, unit});
    if (!isNew)
      return entry->second;
    const OpBuilder::InsertionGuard guard(builder_);
    builder_.setInsertionPointToStart(shader_.getBody());
    const std::string name = llvm::formatv("memory{0}", variables_.size());
    auto buffer = dyn_cast<BlockArgument>(memory);
    entry->second = buffer ? declareBuffer(name, buffer.getArgNumber(), unit)
                           : declareScratchpad(name, cast<MemRefType>(memory.getType()));
    return entry->second;
  }

  spirv::GlobalVariableOp declareBuffer(StringRef name, unsigned binding, Type unit) {
    auto vector = dyn_cast<VectorType>(unit);
    const unsigned bits =
        getElementTypeOrSelf(unit).getIntOrFloatBitWidth() * (vector ? vector.getNumElements() : 1);
    const Type block = spirv::StructType::get({spirv::RuntimeArrayType::get(unit, bits / 8)}, {0});
    auto variable = spirv::GlobalVariableOp::create(
        builder_, spirv::PointerType::get(block, spirv::StorageClass::StorageBuffer), name,
        /*descriptorSet=*/0, binding);
    if (binding < inputCount_)
      variable->setAttr("non_writable", builder_.getUnitAttr());
    return variable;
  }

  spirv::GlobalVariableOp declareScratchpad(StringRef name, MemRefType type) {
    const Type array = spirv::ArrayType::get(type.getElementType(), type.getNumElements());
    return spirv::GlobalVariableOp::create(
        builder_, spirv::PointerType::get(array, spirv::StorageClass::Workgroup), name,
        FlatSymbolRefAttr());
  }

  ImplicitLocOpBuilder builder_;
  spirv::ModuleOp shader_;
  int64_t inputCount_;
  DenseMap<std::pair<Value, Type>, spirv::GlobalVariableOp> variables_;
};

} // namespace

void lowerMemory(func::FuncOp kernel, spirv::ModuleOp shader) {
  MemoryLowering lowering(kernel, shader);
  kernel.walk([&](Operation *op) { lowering.lower(op); });
  kernel.walk([](memref::AllocaOp scratchpad) { scratchpad.erase(); });
}

} // namespace tenon::vulkan
