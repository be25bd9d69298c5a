// RUN: tenon-opt %s --target=npu --tenon-place | FileCheck %s
// RUN: tenon-opt %s --target=cpu,npu --tenon-place | FileCheck %s --check-prefix=COST
// RUN: not tenon-opt %s --target=npu --no-fallback --tenon-place 2>&1 \
// RUN:   | FileCheck %s --check-prefix=STRICT

// The npu has no sine. The composite is opened, and only that primitive leaves the device. The
// input needs no transfer, and a tensor with two readers crosses once.

// CHECK: exec.refusals = [#exec.refusal<node = "wave", op = "Sin", target = "npu:datacenter", reason = "{{.*}}sin{{.*}}", fallback = true>]
// CHECK:      %[[EXP:.*]] = tn.map "exp" %arg0 {exec.device = 0
// CHECK-NEXT: %[[THERE:.*]] = exec.transfer %[[EXP]] to 1
// CHECK-NEXT: %[[SIN:.*]] = tn.map "sin" %[[THERE]] {exec.device = 1
// CHECK-NEXT: %[[BACK:.*]] = exec.transfer %[[SIN]] to 0
// CHECK-NEXT: %[[NEG:.*]] = tn.map "neg" %[[BACK]] {exec.device = 0
// CHECK-NEXT: tn.map "add" %[[NEG]], %[[BACK]] {exec.device = 0

// COST-NOT: fallback = true
// COST-COUNT-4: exec.device = 0
// COST-NEXT: return

// STRICT: no target can run 1 of the model's nodes without a fallback
// STRICT-NEXT: node 'wave' (Sin): npu:datacenter: {{.*}}sin
!t = tensor<8xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.composite "wave"(%x) {} : (!t) -> !t {
  ^body(%y: !t):
    %exp = tn.map "exp" %y : (!t) -> !t
    %sin = tn.map "sin" %exp : (!t) -> !t loc("wave"("Sin"))
    tn.yield %sin : !t
  }
  %1 = tn.map "neg" %0 : (!t) -> !t
  %2 = tn.map "add" %1, %0 : (!t, !t) -> !t
  return %2 : !t
}
