// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --tenon-plan --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=exec.transfer

// A scatter takes over the memory of data that dies there, and copies data that lives on.
// CHECK:      @main(%[[DATA:.*]]: tensor<8x8xf32> {exec.offsets = array<i64: 0>}
// CHECK-NEXT: %[[FIRST:.*]] = exec.launch {{.*}}(%[[DATA]], {{.*}} {exec.in_place = 0 : i64, exec.offsets = array<i64: 0>}
// CHECK-NEXT: %[[COPY:.*]] = exec.transfer %[[FIRST]] to 0 {exec.offsets = array<i64: [[ELSEWHERE:[1-9][0-9]*]]>}
// CHECK-NEXT: exec.launch {{.*}}(%[[COPY]], {{.*}} {exec.in_place = 0 : i64, exec.offsets = array<i64: [[ELSEWHERE]]>}
!t = tensor<8x8xf32>
func.func @main(%data: !t, %rows: tensor<1xi64>, %row: tensor<1x8xf32>) -> (!t, !t) {
  %0 = tn.scatter %data, %rows, %row : (!t, tensor<1xi64>, tensor<1x8xf32>) -> !t
  %1 = tn.scatter %0, %rows, %row : (!t, tensor<1xi64>, tensor<1x8xf32>) -> !t
  return %0, %1 : !t, !t
}

// -----

// A loop stacks rows without copying them. Only the counter is copied, since it is made from
// itself. What the body reads from outside keeps its memory until the loop has ended.
// CHECK:      @main({{.*}}%[[ROW:[a-z0-9]*]]: tensor<1x8xf32> {exec.offsets = array<i64: [[KEPT:[0-9]+]]>})
// CHECK:      tn.loop
// CHECK:      exec.launch {{.*}}%[[ROW]]) {exec.in_place = 0 : i64, exec.offsets = array<i64: 0>}
// CHECK-NOT:  array<i64: [[KEPT]]>
// CHECK:      exec.transfer {{.*}} : tensor<1xi64>
// CHECK-NEXT: tn.yield
!t = tensor<8x8xf32>
!i = tensor<1xi64>
!b = tensor<i1>
func.func @main(%empty: !t, %start: !b, %zero: !i, %row: tensor<1x8xf32>) -> !t {
  %0:3 = tn.loop(%start, %zero, %empty) : (!b, !i, !t) -> (!b, !i, !t) {
  ^body(%go: !b, %i: !i, %stack: !t):
    %taller = tn.scatter %stack, %i, %row : (!t, !i, tensor<1x8xf32>) -> !t
    %one = tn.constant dense<1> : !i
    %eight = tn.constant dense<8> : !i
    %next = tn.map "add" %i, %one : (!i, !i) -> !i
    %less = tn.map "lt" %next, %eight : (!i, !i) -> tensor<1xi1>
    %again = tn.reshape %less : (tensor<1xi1>) -> !b
    tn.yield %again, %next, %taller : !b, !i, !t
  }
  return %0#2 : !t
}

// -----

// A branch computes straight into its result, and copies what it only passes on.
// CHECK:      tn.if {{.*}}exec.offsets = array<i64: [[RESULT:[0-9]+]]>
// CHECK-NEXT: exec.launch {{.*}}exec.offsets = array<i64: [[RESULT]]>
// CHECK:      else
// CHECK-NEXT: exec.transfer {{.*}}exec.offsets = array<i64: [[RESULT]]>
!t = tensor<64xf32>
func.func @main(%x: !t, %which: tensor<i1>) -> !t {
  %0 = tn.if %which -> !t {
    %1 = tn.map "exp" %x : (!t) -> !t
    tn.yield %1 : !t
  } else {
    tn.yield %x : !t
  }
  return %0 : !t
}
