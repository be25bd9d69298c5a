// A portable plugin cannot depend on upstream dialects, which change with LLVM. So a thread's
// program is written again in the `tile` dialect, op for op. Vectors of one become scalars.

#include "core/lower/Loops.h"
#include "core/lower/Lower.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace tenon {
namespace {

/// The lowerings compare floats as C does, and test for NaN.
StringRef kindOf(arith::CmpFOp compare) {
  const StringRef predicate = stringifyEnum(compare.getPredicate());
  return predicate == "uno" ? "unordered" : predicate.drop_front();
}

StringRef kindOf(Operation *op) {
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return kindOf(compare);
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return stringifyEnum(compare.getPredicate()).ltrim('s');
  const StringRef name = op->getName().stripDialect();
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"addi", "addf", "subi", "subf", "muli", "mulf", "divf", "remf", "negf"},
             name.drop_back())
      .Cases({"absi", "absf", "powf", "andi", "ori", "xori", "shli"}, name.drop_back())
      .Cases({"divsi", "remsi", "minsi", "maxsi", "shrsi"}, name.drop_back(2))
      .Case("divui", "udiv")
      .Case("remui", "urem")
      .Case("minui", "umin")
      .Case("maxui", "umax")
      .Case("shrui", "ushr")
      .Case("roundeven", "round")
      .Cases({"extf", "truncf", "extsi", "trunci", "sitofp", "fptosi", "index_cast"}, "convert")
      .Cases({"extui", "uitofp", "fptoui"}, "uconvert")
      .Default(name);
}

Type exported(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector && vector.getNumElements() == 1 ? vector.getElementType() : type;
}

class Exporter {
public:
  Exporter(func::FuncOp function, const sdk::Machine &machine)
      : function_(function), builder_(function.getLoc(), function),
        scratchpad_(*machine.findMemory(TENON_MEMORY_SCRATCHPAD)) {}

  tile::KernelOp run() {
    auto kernel =
        tile::KernelOp::create(builder_, function_->getAttrOfType<IntegerAttr>(kWorkgroupsAttr),
                               function_->getAttrOfType<IntegerAttr>(kInputsAttr));
    Block *body = builder_.createBlock(&kernel.getBodyRegion());
    const ValueRange arguments = function_.getArguments();
    for (const Value buffer : arguments.drop_back(2))
      values_.map(buffer, body->addArgument(viewOf(buffer, 0), buffer.getLoc()));
    values_.map(arguments.drop_back().back(), tile::WorkgroupIdOp::create(builder_));
    values_.map(arguments.back(), tile::ThreadIdOp::create(builder_));
    addBlock(function_.front());
    return kernel;
  }

private:
  static tile::ViewType viewOf(Value buffer, unsigned memory) {
    auto type = cast<MemRefType>(buffer.getType());
    return tile::ViewType::get(type.getContext(), type.getShape(), type.getElementType(), {1},
                               memory);
  }

  Value at(Value value) const { return values_.lookup(value); }
  Values at(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return at(value); });
  }

  void addBlock(Block &block) {
    for (Operation &op : block.without_terminator()) {
      TypeSwitch<Operation *>(&op)
          .Case<scf::ForOp, scf::IfOp, gpu::BarrierOp, vector::StoreOp, memref::StoreOp>(
              [&](auto statement) { add(statement); })
          .Case<arith::ConstantOp, memref::AllocaOp, vector::LoadOp, memref::LoadOp,
                vector::BroadcastOp, vector::FromElementsOp, vector::ExtractOp>(
              [&](auto producer) { values_.map(producer.getResult(), valueOf(producer)); })
          .Default([&](Operation *) { values_.map(op.getResult(0), compute(&op)); });
    }
  }

  /// No lowering yields one carried value in the place of another, so they are assigned in turn.
  void add(scf::ForOp loop) {
    for (auto [initial, carried, result] :
         llvm::zip_equal(loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
      const Value variable = tile::VariableOp::create(builder_, at(initial));
      values_.map(carried, variable);
      values_.map(result, variable);
    }
    auto copy = tile::ForOp::create(builder_, at(loop.getLowerBound()), at(loop.getUpperBound()));
    const OpBuilder::InsertionGuard guard(builder_);
    Block *body =
        builder_.createBlock(&copy.getBodyRegion(), {}, builder_.getIndexType(), loop.getLoc());
    values_.map(loop.getInductionVar(), body->getArgument(0));
    addBlock(*loop.getBody());
    for (auto [next, result] : llvm::zip_equal(loop.getYieldedValues(), loop.getResults()))
      tile::AssignOp::create(builder_, at(next), at(result));
  }

  void add(scf::IfOp branch) {
    assert(branch.getElseRegion().empty() && "a thread's branches only guard");
    auto copy = tile::WhenOp::create(builder_, at(branch.getCondition()));
    const OpBuilder::InsertionGuard guard(builder_);
    builder_.createBlock(&copy.getBodyRegion());
    addBlock(*branch.thenBlock());
  }

  void add(gpu::BarrierOp) { tile::BarrierOp::create(builder_); }

  template <typename Store>
  void add(Store store) {
    tile::StoreOp::create(builder_, at(store->getOperand(0)), at(store->getOperand(1)),
                          at(store.getIndices().front()), store.getAlignment().has_value());
  }

  template <typename Load>
  Value valueOf(Load load) {
    return tile::LoadOp::create(builder_, exported(load.getType()), at(load->getOperand(0)),
                                at(load.getIndices().front()), load.getAlignment().has_value());
  }

  Value valueOf(arith::ConstantOp constant) {
    TypedAttr value = constant.getValue();
    if (value.getType().isIndex())
      return tile::ConstantOp::create(builder_, cast<IntegerAttr>(value).getInt());
    if (auto splat = dyn_cast<SplatElementsAttr>(value))
      value = splat.getSplatValue<TypedAttr>();
    return vectorOf(constant.getType(), tile::LiteralOp::create(builder_, value).getResult());
  }

  Value valueOf(memref::AllocaOp scratchpad) {
    return tile::AllocOp::create(builder_, viewOf(scratchpad, scratchpad_), 0);
  }

  Value valueOf(vector::BroadcastOp splat) {
    return vectorOf(splat.getType(), at(splat.getSource()));
  }
  Value valueOf(vector::FromElementsOp join) {
    return vectorOf(join.getType(), at(join.getElements()));
  }

  Value valueOf(vector::ExtractOp extract) {
    const Value source = at(extract.getSource());
    if (!isa<VectorType>(source.getType()))
      return source;
    return tile::LaneOp::create(builder_, extract.getType(), source,
                                extract.getStaticPosition().front());
  }

  Value vectorOf(Type type, ValueRange lanes) {
    if (!isa<VectorType>(exported(type)))
      return lanes.front();
    return tile::VectorOp::create(builder_, type, lanes);
  }

  Value compute(Operation *op) {
    return tile::ComputeOp::create(builder_, exported(op->getResult(0).getType()), kindOf(op),
                                   at(op->getOperands()));
  }

  func::FuncOp function_;
  ImplicitLocOpBuilder builder_;
  unsigned scratchpad_;
  IRMapping values_;
};

} // namespace

tile::KernelOp exportToTile(func::FuncOp function, const sdk::Machine &machine) {
  return Exporter(function, machine).run();
}

} // namespace tenon
