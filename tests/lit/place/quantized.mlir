// RUN: tenon-opt %s --target=npu --tenon-place | FileCheck %s
// RUN: not tenon-opt %s --target=npu --no-fallback --tenon-place 2>&1 \
// RUN:   | FileCheck %s --check-prefix=STRICT

// A quantized composite goes whole to the first target that takes every part.

// CHECK:      exec.refusals = [#exec.refusal<node = "mixed", op = "Q", target = "npu:datacenter", reason = "{{[^"]*}}", fallback = true, source = "net.py:12">]
// CHECK:      tn.map "neg" %arg0 {exec.device = 0
// CHECK-NEXT: exec.transfer {{.*}} to 1
// CHECK-NEXT: tn.map "abs" {{.*}} {exec.device = 1
// CHECK-NEXT: tn.scan {{.*}}exec.device = 1
// CHECK-NEXT: tn.map "exp" {{.*}} {exec.device = 1
// CHECK-NEXT: return

// STRICT:      no target can run 1 of the model's nodes without a fallback
// STRICT-NEXT: node 'mixed' (Q) at net.py:12: npu:datacenter: scans
!t = tensor<8xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.composite "quantized_simple"(%x) {} : (!t) -> !t {
  ^body(%y: !t):
    %neg = tn.map "neg" %y : (!t) -> !t
    tn.yield %neg : !t
  }
  %1 = tn.composite "quantized_mixed"(%0) {} : (!t) -> !t {
  ^body(%y: !t):
    %abs = tn.map "abs" %y : (!t) -> !t
    %sums = tn.scan "sum" %abs {axis = 0} : (!t) -> !t
    %exp = tn.map "exp" %sums : (!t) -> !t
    tn.yield %exp : !t
  } loc("mixed"("Q"("net.py":12:0)))
  return %1 : !t
}
