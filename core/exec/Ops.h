// The `exec` dialect, and the attributes by which stages hand their decisions on.
#pragma once

#include "hal/Cost.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/SymbolTable.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include <optional>

#include "core/exec/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "core/exec/Attributes.h.inc"

#define GET_OP_CLASSES
#include "core/exec/Ops.h.inc"

namespace tenon::exec {

/// On a placed node or a kernel: the index of its backend.
inline constexpr llvm::StringLiteral kDeviceAttr = "exec.device";
/// On a node during placement: the backend that the costs favour.
inline constexpr llvm::StringLiteral kWantedAttr = "exec.wanted";
/// On a placed `tn.if` or `tn.loop`: the device that holds each result, and so each carried value.
inline constexpr llvm::StringLiteral kHomesAttr = "exec.homes";
/// On a launch: the position of the input whose memory its result takes over, to update it.
inline constexpr llvm::StringLiteral kInPlaceAttr = "exec.in_place";
/// On the model: a RefusalAttr for each node and each requested target that did not get it.
inline constexpr llvm::StringLiteral kRefusalsAttr = "exec.refusals";
/// On an op that a plugin claimed, until it is scheduled: the MACs, the simple and the slow
/// operations of what it replaced.
inline constexpr llvm::StringLiteral kWorkAttr = "exec.work";
/// On a scheduled kernel and on its model: the predicted nanoseconds and, if they are
/// known, joules.
inline constexpr llvm::StringLiteral kCostAttr = "exec.cost";
/// On a statement with a bounded loop: the map from symbols to the extent of each loop. In a
/// kernel, the symbols are the last arguments.
inline constexpr llvm::StringLiteral kExtentsAttr = "exec.extents";
/// On a statement in a kernel: the number of its group, unless that is 0.
inline constexpr llvm::StringLiteral kGroupAttr = "exec.group";
/// On the last statement of a group: its ScheduleAttr; its BandAttr, if its chain has other groups;
/// the first and the number of the cores that run it; and its predicted nanoseconds.
inline constexpr llvm::StringLiteral kScheduleAttr = "exec.schedule";
inline constexpr llvm::StringLiteral kBandAttr = "exec.band";
inline constexpr llvm::StringLiteral kCoresAttr = "exec.cores";
inline constexpr llvm::StringLiteral kTimeAttr = "exec.nanoseconds";
/// On a kernel's argument: every launch passes a constant.
inline constexpr llvm::StringLiteral kConstantAttr = "exec.constant";
/// On a kernel's argument: the most bytes that its plugin has encoded such a constant in.
inline constexpr llvm::StringLiteral kEncodedBytesAttr = "exec.encoded_bytes";
/// On a scheduled kernel that has products: their multiply-accumulates.
inline constexpr llvm::StringLiteral kMacsAttr = "exec.macs";
/// On the model: for each device, the fewest cycles in which it could do its part.
inline constexpr llvm::StringLiteral kRooflineAttr = "exec.roofline_cycles";
/// On a kernel that was scheduled into tiles: the cycles that the plugin's costs predict for it.
inline constexpr llvm::StringLiteral kPredictedAttr = "exec.predicted_cycles";
/// On the model: the size of each device's arena.
inline constexpr llvm::StringLiteral kArenaSizesAttr = "exec.arena_sizes";
/// On a launch, transfer, branch or loop: the offset of each result in its device's arena. On an
/// argument of the model: its offset in each device's arena, or -1 where it is not needed.
inline constexpr llvm::StringLiteral kOffsetsAttr = "exec.offsets";
/// On a finished kernel, which is then empty: its executable's bytes.
inline constexpr llvm::StringLiteral kBinaryAttr = "exec.binary";
/// On a finished kernel that came from the cache.
inline constexpr llvm::StringLiteral kCachedAttr = "exec.cached";

/// The device of `op` or of the nearest op around it that has one, which must exist.
unsigned deviceOf(mlir::Operation *op);
void setDevice(mlir::Operation *op, unsigned device);

/// By kCostAttr. Without that, nothing is known.
hal::Cost costOf(mlir::Operation *op);
void setCost(mlir::Operation *op, const hal::Cost &cost);

/// The tensor whose memory `tensor` shares: a reshape moves nothing.
mlir::Value storageOf(mlir::Value tensor);

/// Text that is equal for modules that differ only in their locations.
std::string structureOf(mlir::ModuleOp module);

/// The bytes of a kernel that is finished.
std::optional<llvm::StringRef> binaryOf(mlir::ModuleOp kernel);

} // namespace tenon::exec
