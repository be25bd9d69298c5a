#include "core/Numerics.h"

#include "core/graph/EarlyConversion.h"
#include "core/graph/Quantization.h"
#include "core/schedule/Dataflow.h"
#include "core/tn/Locations.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace tenon {
namespace {

/// A longer list would bury the message.
constexpr size_t kMaxListedLayers = 8;
/// Leaves room for the scores and the weights of some dozens of queries.
constexpr uint64_t kLocalBytesPerKey = 1024;
/// Fewer keys would not repay the rescaling of the sums after each chunk.
constexpr int64_t kShortestChunk = 128;

/// Whether `machine` has `type`, and its matrix engine too if it has one.
bool multiplies(const sdk::Machine &machine, TenonElementType type) {
  const sdk::Engine *matrix = machine.findEngine(TENON_ENGINE_MATRIX);
  return machine.hasType(type) && (!matrix || matrix->findIntrinsic(type));
}

bool isOnRequestedTarget(TenonElementType type, const PipelineSettings &settings) {
  return llvm::any_of(llvm::seq(settings.wishes.requestedCount), [&](unsigned device) {
    return multiplies(settings.backends[device].machine(), type);
  });
}

bool givesFloats(Operation *op) {
  return op->getNumResults() > 0 && getElementTypeOrSelf(op->getResult(0)).isFloat();
}

bool multipliesFloats(func::FuncOp main) {
  return llvm::any_of(graph::productsUnder(main), givesFloats);
}

/// Whether the model quantizes more than its weights.
bool isQuantized(func::FuncOp main) {
  return llvm::any_of(graph::opsUnder<tn::CompositeOp>(main), [](tn::CompositeOp op) {
    const StringRef name = op.getName();
    if (name == graph::kDequantize)
      return !op.getInputs().front().getDefiningOp<tn::ConstantOp>();
    return name == graph::kQuantize || name.starts_with("quantized_") ||
           name.starts_with("integer_");
  });
}

/// Whether `op` does arithmetic on floats, other than to convert them from or to integers.
bool computesInFloats(Operation *op) {
  auto composite = op->getParentOfType<tn::CompositeOp>();
  const bool converts = composite && (composite.getName() == graph::kQuantize ||
                                      composite.getName() == graph::kDequantize);
  return givesFloats(op) && !converts && op->getNumRegions() == 0 && !isa<tn::ConstantOp>(op) &&
         graph::selectedOperands(op).empty();
}

/// Names the nodes that need the floats which `target` lacks, in its products or altogether.
void warnOfFloatLayers(func::FuncOp main, const Backend &target) {
  const bool hasFloats = target.machine().hasType(TENON_TYPE_F32);
  llvm::SetVector<Location> layers;
  for (Operation *op : hasFloats ? graph::productsUnder(main) : graph::opsUnder<Operation *>(main))
    if (computesInFloats(op))
      for (const tn::SourceNode &node : tn::sourceNodes(op->getLoc()))
        layers.insert(tn::nodeLocation(main.getContext(), node));
  if (layers.empty())
    return;
  InFlightDiagnostic warning = emitWarning(UnknownLoc::get(main.getContext()));
  warning << target.name() << " cannot multiply floats, and these layers of the quantized model "
          << "have no integer-only form; docs/quantization.md says which do";
  for (const Location layer : layers.getArrayRef().take_front(kMaxListedLayers))
    warning << "\n  " << tn::describeNode(layer);
  if (layers.size() > kMaxListedLayers)
    warning << "\n  and " << layers.size() - kMaxListedLayers << " more";
}

/// Attention's chunks suit the first machine that can stitch their ops.
std::optional<ChunkAttentionOptions> chunksFor(const Backends &backends) {
  for (const unsigned device : llvm::seq(backends.size())) {
    const sdk::Machine &machine = backends[device].machine();
    if (const std::optional<unsigned> local = localMemoryOf(machine)) {
      const int64_t keys = machine.memories[*local].size / kLocalBytesPerKey;
      return ChunkAttentionOptions{std::max(keys, kShortestChunk)};
    }
  }
  return std::nullopt;
}

} // namespace

GraphOptions graphOptionsFor(const PipelineSettings &settings) {
  GraphOptions options;
  if (settings.precision != hal::Precision::Fp32)
    options.precision = {.bfloat = settings.precision == hal::Precision::Bf16};
  options.inFixedPoint = settings.wishes.requestedCount > 0 &&
                         settings.backends[0].machine().hasFlags(TENON_MACHINE_REQUANTIZES);
  if (settings.fusion >= hal::FusionLevel::Stitch)
    options.chunks = chunksFor(settings.backends);
  options.mergesProducts = settings.fusion == hal::FusionLevel::All &&
                           settings.wishes.requestedCount > 0 &&
                           settings.backends[0].machine().level == TENON_LEVEL_TILE;
  return options;
}

LogicalResult checkFloats(func::FuncOp main, const PipelineSettings &settings) {
  if (settings.wishes.requestedCount == 0)
    return success();
  const Location nowhere = UnknownLoc::get(main.getContext());
  const std::string target = settings.backends[0].name();
  auto isOffered = [&](TenonElementType type) { return isOnRequestedTarget(type, settings); };

  const std::array floats = {TENON_TYPE_F16, TENON_TYPE_BF16, TENON_TYPE_F32, TENON_TYPE_F64};
  const bool lacksFloats = llvm::none_of(floats, isOffered);
  if (lacksFloats && isQuantized(main)) {
    warnOfFloatLayers(main, settings.backends[0]);
  } else if (lacksFloats && multipliesFloats(main)) {
    const bool hasFallback = settings.wishes.hasFallback;
    (hasFallback ? emitWarning(nowhere) : emitError(nowhere))
        << target << " cannot multiply floats, so it needs a quantized model; "
        << "docs/quantize-a-model.md shows how to make one";
    return success(hasFallback);
  }
  const TenonElementType narrow =
      settings.precision == hal::Precision::Fp16 ? TENON_TYPE_F16 : TENON_TYPE_BF16;
  if (settings.precision != hal::Precision::Fp32 && !isOffered(narrow))
    return emitError(nowhere) << target << " cannot multiply "
                              << StringRef(hal::elementName(narrow))
                              << "; choose another precision";
  return success();
}

} // namespace tenon
