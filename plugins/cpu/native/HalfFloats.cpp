#include "HalfFloats.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/MemoryBufferRef.h>
#include <llvm/Support/SourceMgr.h>
#include <tenon/sdk/Error.h>

using namespace llvm;

namespace tenon::cpu {
namespace {

/// All round to nearest even. A bf16 is returned as a `half`: it goes in the same register, and
/// LLVM moves it without converting.
constexpr StringLiteral kConversions = R"llvm(
define hidden float @__extendhfsf2(half %x) nounwind {
  %short = bitcast half %x to i16
  %bits = sext i16 %short to i32
  %sign = and i32 %bits, u0x80000000
  %magnitude = and i32 %bits, u0x7fff
  %aligned = shl i32 %magnitude, 13
  ; Multiplying by 2^112 corrects the exponent's bias, and normalizes a subnormal.
  %biased = bitcast i32 %aligned to float
  %value = fmul float %biased, 0x46F0000000000000
  %finite = bitcast float %value to i32
  %special = or i32 %aligned, u0x7f800000
  %isSpecial = icmp uge i32 %magnitude, u0x7c00
  %unsigned = select i1 %isSpecial, i32 %special, i32 %finite
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define hidden half @__truncsfhf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %magnitude = and i32 %bits, u0x7fffffff
  ; From 2^-14 up: correct the bias, and round by adding just under half, plus the last kept bit.
  %kept = lshr i32 %magnitude, 13
  %odd = and i32 %kept, 1
  %rebiased = add i32 %magnitude, u0xc8000fff
  %rounded = add i32 %rebiased, %odd
  %normal = lshr i32 %rounded, 13
  ; Below that, adding 0.5 rounds to a multiple of 2^-24, and leaves it in the low bits.
  %absolute = bitcast i32 %magnitude to float
  %sum = fadd float %absolute, 0.5
  %subnormal = bitcast float %sum to i32
  %isSubnormal = icmp ult i32 %magnitude, u0x38800000
  %finite = select i1 %isSubnormal, i32 %subnormal, i32 %normal
  %isNan = fcmp uno float %x, %x
  %special = select i1 %isNan, i32 u0x7e00, i32 u0x7c00
  %isSpecial = icmp uge i32 %magnitude, u0x47800000
  %unsigned = select i1 %isSpecial, i32 %special, i32 %finite
  %high = lshr i32 %bits, 16
  %sign = and i32 %high, u0x8000
  %signed = or i32 %unsigned, %sign
  %short = trunc i32 %signed to i16
  %result = bitcast i16 %short to half
  ret half %result
}

define hidden half @__truncsfbf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %kept = lshr i32 %bits, 16
  %odd = and i32 %kept, 1
  %nudged = add i32 %bits, u0x7fff
  %rounded = add i32 %nudged, %odd
  %number = lshr i32 %rounded, 16
  %quiet = or i32 %kept, u0x40
  %isNan = fcmp uno float %x, %x
  %wide = select i1 %isNan, i32 %quiet, i32 %number
  %short = trunc i32 %wide to i16
  %result = bitcast i16 %short to half
  ret half %result
}

; Truncates, and sets the last bit if anything was lost, so that a second rounding is still right.
define internal float @roundToOdd(double %x) nounwind {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %wanted = bitcast double %x to i64
  %got = bitcast double %back to i64
  %isInexact = fcmp one double %back, %x
  %isLarger = icmp ugt i64 %got, %wanted
  %wentAway = and i1 %isInexact, %isLarger
  %bits = bitcast float %nearest to i32
  %step = zext i1 %wentAway to i32
  %truncated = sub i32 %bits, %step
  %sticky = zext i1 %isInexact to i32
  %odd = or i32 %truncated, %sticky
  %result = bitcast i32 %odd to float
  ret float %result
}

define hidden half @__truncdfhf2(double %x) nounwind {
  %single = call float @roundToOdd(double %x)
  %result = call half @__truncsfhf2(float %single)
  ret half %result
}

define hidden half @__truncdfbf2(double %x) nounwind {
  %single = call float @roundToOdd(double %x)
  %result = call half @__truncsfbf2(float %single)
  ret half %result
}
)llvm";

bool usesHalfFloats(Function &function) {
  return any_of(instructions(function), [](const Instruction &instruction) {
    return instruction.getType()->getScalarType()->is16bitFPTy();
  });
}

} // namespace

void defineHalfFloatConversions(Module &module) {
  if (none_of(module, usesHalfFloats))
    return;
  SMDiagnostic error;
  if (parseAssemblyInto(MemoryBufferRef(kConversions, "conversions"), &module, nullptr, error))
    throw sdk::Error(TENON_ERROR_INTERNAL, error.getMessage().str());
}

} // namespace tenon::cpu
