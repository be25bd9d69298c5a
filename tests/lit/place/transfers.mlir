// RUN: tenon-opt %s --target=npu --tenon-place --split-input-file | FileCheck %s

// A body may be spread over devices. A carried value stays where the body computes it, and what the
// loop leaves unchanged crosses before it.
// CHECK:      %[[EXP:.*]] = tn.map "exp" %arg0 {exec.device = 0
// CHECK-NEXT: %[[THERE:.*]] = exec.transfer %[[EXP]] to 1
// CHECK-NEXT: tn.loop({{.*}} {exec.homes = array<i64: 1, 0>}
// CHECK-NEXT: ^bb0(%{{.*}}: tensor<i1>, %[[CARRIED:.*]]: tensor<8x1xf32>):
// CHECK-NEXT: %[[COPY:.*]] = exec.transfer %[[CARRIED]] to 1
// CHECK:      tn.scatter {{.*}} {exec.device = 1
// CHECK:      exec.transfer {{.*}} to 0
// CHECK-NEXT: tn.map "neg" {{.*}} {exec.device = 0
!t = tensor<8x1xf32>
!b = tensor<i1>
func.func @main(%x: !t, %rows: tensor<8xi64>, %start: !b) -> !t {
  %exp = tn.map "exp" %x : (!t) -> !t
  %0:2 = tn.loop(%start, %x) : (!b, !t) -> (!b, !t) {
  ^body(%go: !b, %y: !t):
    %mixed = tn.scatter %exp, %rows, %y : (!t, tensor<8xi64>, !t) -> !t
    %next = tn.map "neg" %mixed : (!t) -> !t
    tn.yield %go, %next : !b, !t
  }
  return %0#1 : !t
}

// -----

// Only the host takes bounded shapes, so only it needs their symbols.
// CHECK:      reason = "it needs sizes that are fixed when compiling"
// CHECK:      @main
// CHECK-NEXT: tn.bind %arg1 as 0 {exec.device = 1
// CHECK-NEXT: tn.map "neg" %arg0 {exec.device = 1
!t = tensor<8xf32, affine_map<()[s0] -> (s0)>>
func.func @main(%x: !t, %n: tensor<i64> {tn.least = 1}) -> (!t, tensor<i64>) {
  tn.bind %n as 0
  %0 = tn.map "neg" %x : (!t) -> !t
  return %0, %n : !t, tensor<i64>
}
