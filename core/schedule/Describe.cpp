#include "core/schedule/Describe.h"

#include "core/target/Types.h"
#include "core/tn/Ops.h"

#include <llvm/Support/InterleavedRange.h>

using namespace mlir;

namespace tenon {
namespace {

/// Numbers values in the order in which they are met. A tensor's copy in local memory is apart from
/// that in main memory, so no dependence joins them.
class Numbering {
public:
  unsigned of(Value value, bool isLocal = false) {
    return numbers_.try_emplace({value, isLocal}, numbers_.size()).first->second;
  }

private:
  DenseMap<std::pair<Value, int>, unsigned> numbers_;
};

SmallVector<Value> termOf(const LoopNest &nest) {
  return nest.reduction ? nest.expression(nest.reduction->term) : SmallVector<Value>();
}

/// The map that computes `value`, unless that is a leaf or a reduction's result.
tn::MapOp mapOf(const LoopNest &nest, Value value) {
  return nest.reduction && value == nest.reduction->result ? nullptr
                                                           : value.getDefiningOp<tn::MapOp>();
}

/// Casts are not counted: most engines convert as they load and store.
TenonOperations operationsIn(const LoopNest &nest, ArrayRef<Value> values) {
  TenonOperations count{};
  for (const Value value : values)
    if (tn::MapOp map = mapOf(nest, value); map && map.getKind() != tn::MapKind::Cast)
      ++(isSlow(map.getKind()) ? count.slow : count.simple);
  return count;
}

TenonLoopKind kindOf(const LoopNest &nest, unsigned loop) {
  if (!nest.isParallel(loop))
    return TENON_LOOP_REDUCTION;
  return nest.isAlongRow(loop) ? TENON_LOOP_ROW : TENON_LOOP_PARALLEL;
}

sdk::Statement describe(const LoopNest &nest, Numbering &tensors) {
  sdk::Statement statement{.kind = classOf(nest),
                           .type = toElementType(widestTypeOf(nest)),
                           .perTerm = operationsPerTerm(nest),
                           .perResult = operationsPerResult(nest)};
  for (const unsigned loop : llvm::seq(nest.loopCount()))
    statement.loops.push_back({nest.extents[loop], kindOf(nest, loop)});

  auto add = [&](const Access &access, Type type, uint32_t flags) {
    sdk::Access described{tensors.of(access.tensor, access.isLocal), flags, toElementType(type),
                          ArrayRef(access.strides).vec()};
    for (const unsigned loop : llvm::seq(std::min(nest.loopCount(), 64U)))
      described.gatheredLoops |= uint64_t{nest.gathersAlong(access, loop)} << loop;
    for (const Window &subscript : access.subscripts)
      described.subscripts.push_back({ArrayRef(subscript.steps).vec(), subscript.start});
    statement.accesses.push_back(std::move(described));
  };
  auto addReads = [&](ArrayRef<Value> values, uint32_t flags) {
    for (const Value value : values)
      if (nest.reads.contains(value) && nest.read(value).tensor)
        add(nest.read(value), value.getType(), flags);
  };
  if (nest.isContraction()) {
    for (const Value factor : *nest.reduction->factors)
      addReads(factor, TENON_ACCESS_FACTOR | TENON_ACCESS_IN_REDUCTION |
                           (nest.read(factor).isPackable() ? TENON_ACCESS_PACKABLE : 0));
  } else {
    addReads(termOf(nest), TENON_ACCESS_IN_REDUCTION);
  }
  addReads(nest.expression(nest.stored), 0);
  for (const Access &write : nest.writes)
    add(write, nest.stored.getType(), TENON_ACCESS_WRITES);
  return statement;
}

/// Offsets are left out, since they change neither what fits nor what it costs.
class SignatureWriter {
public:
  explicit SignatureWriter(std::string &text) : out_(text) {}

  void write(const LoopNest &nest) {
    out_ << '{' << nest.parallelCount << llvm::interleaved_array(nest.extents)
         << llvm::interleaved_array(nest.row.strides) << nest.allotment.cores << ' '
         << nest.allotment.otherCores << ' ' << nest.allotment.reservedBytes;
    out_ << llvm::interleaved_array(nest.shortExtents);
    for (const AffineExpr extent : nest.boundedExtents)
      out_ << (extent ? 'b' : 's');
    for (const Value value : termOf(nest))
      write(nest, value);
    if (nest.reduction)
      out_ << stringifyEnum(nest.reduction->combiner) << nest.isContraction();
    for (const Value value : nest.expression(nest.stored))
      write(nest, value);
    for (const Access &access : nest.writes)
      write(access);
  }

private:
  void write(const LoopNest &nest, Value value) {
    out_ << ';' << values_.of(value) << ':' << toElementType(value.getType());
    if (nest.reads.contains(value)) {
      write(nest.read(value));
    } else if (const Value stitched = nest.stitches.lookup(value)) {
      out_ << '=' << values_.of(stitched);
    } else if (tn::MapOp map = mapOf(nest, value)) {
      out_ << stringifyEnum(map.getKind()) << map->hasOneUse();
      for (const Value input : map.getInputs())
        out_ << ' ' << values_.of(input);
    }
  }

  void write(const Access &access) {
    out_ << llvm::interleaved_array(access.strides) << (access.tensor ? 't' : 'i')
         << (access.tensor && access.isPackable());
    for (auto [index, stride] : access.indirections)
      out_ << 'g' << values_.of(index) << ' ' << stride << ' ' << access.movesWithBlocks()
           << cast<ShapedType>(access.tensor.getType()).getNumElements() - access.offset;
    for (const Window &border : access.borders)
      out_ << 'p' << llvm::interleaved_array(border.steps) << border.stride;
    if (access.isLocal)
      out_ << 'l';
    if (!access.subscripts.empty())
      out_ << values_.of(access.tensor);
    for (const Window &subscript : access.subscripts)
      out_ << llvm::interleaved_array(subscript.steps) << subscript.start;
  }

  llvm::raw_string_ostream out_;
  Numbering values_;
};

} // namespace

SmallVector<sdk::Statement, 1> describe(ArrayRef<LoopNest> nests) {
  Numbering tensors;
  return llvm::map_to_vector<1>(nests,
                                [&](const LoopNest &nest) { return describe(nest, tensors); });
}

TenonOperations operationsPerTerm(const LoopNest &nest) {
  if (!nest.reduction || nest.isContraction())
    return {};
  TenonOperations count = operationsIn(nest, termOf(nest));
  ++count.simple;
  return count;
}

TenonOperations operationsPerResult(const LoopNest &nest) {
  return operationsIn(nest, nest.expression(nest.stored));
}

Type widestTypeOf(const LoopNest &nest) {
  const SmallVector<Value> term = termOf(nest);
  const SmallVector<Value> epilogue = nest.expression(nest.stored);
  Type widest = nest.stored.getType();
  for (const Value value : llvm::concat<const Value>(term, epilogue))
    if (tn::elementBytes(value.getType()) > tn::elementBytes(widest))
      widest = value.getType();
  return widest;
}

TenonOpClass classOf(const LoopNest &nest) {
  if (nest.isContraction())
    return TENON_CLASS_CONTRACTION;
  if (nest.reduction || !nest.rowReductions.empty())
    return TENON_CLASS_REDUCE;
  bool repeats = false;
  for (const auto &[value, access] : nest.reads) {
    if (!access.indirections.empty())
      return TENON_CLASS_OPAQUE;
    repeats |= elementsTouched(access, nest.extents) < llvm::product_of(nest.extents);
  }
  if (repeats)
    return TENON_CLASS_BROADCAST;
  return nest.reads.contains(nest.stored) ? TENON_CLASS_RESHAPE : TENON_CLASS_ELEMENTWISE;
}

TenonGroupWork workOf(const LoopNest &nest, ArrayRef<int64_t> sizes) {
  const uint64_t results = tileVolume(sizes, nest.parallelLoops());
  const uint64_t terms = llvm::product_of(sizes);
  const TenonOperations perTerm = operationsPerTerm(nest);
  const TenonOperations perResult = operationsPerResult(nest);
  const Value typical = nest.isContraction() ? nest.reduction->factors->front() : nest.stored;
  return {.type = toElementType(typical.getType()),
          .macs = nest.isContraction() ? terms : 0,
          .simple_operations = terms * perTerm.simple + results * perResult.simple,
          .slow_operations = terms * perTerm.slow + results * perResult.slow,
          .bytes = static_cast<uint64_t>(bytesTouched(nest, sizes, /*isLocal=*/false))};
}

sdk::FusionGroup summarize(ArrayRef<LoopNest> nests) {
  sdk::FusionGroup group{.kind = TENON_CLASS_RESHAPE};
  for (const LoopNest &nest : nests) {
    const TenonGroupWork work = workOf(nest, nest.extents);
    if (classOf(nest) >= group.kind) {
      group.kind = classOf(nest);
      group.work.type = work.type;
    }
    group.work.macs += work.macs;
    group.work.simple_operations += work.simple_operations;
    group.work.slow_operations += work.slow_operations;
    group.work.bytes += work.bytes;
    for (Statement statement : nest.group)
      for (tn::MapOp map : statement.getBody()->getOps<tn::MapOp>())
        group.operations.push_back(stringifyEnum(map.getKind()).str());
  }
  return group;
}

std::string signatureOf(ArrayRef<LoopNest> nests) {
  std::string text;
  SignatureWriter writer(text);
  for (const LoopNest &nest : nests)
    writer.write(nest);
  return text;
}

} // namespace tenon
