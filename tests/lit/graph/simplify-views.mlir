// RUN: tenon-opt %s --tn-simplify-views | FileCheck %s

!row = tensor<1x6xf32>
!column = tensor<6x1xf32>

// CHECK-LABEL: @nothing_moves
// CHECK-NEXT: return %arg0
func.func @nothing_moves(%x: !row, %empty: tensor<0x6xf32>) -> !row {
  %0 = tn.concat %empty, %x {axis = 0} : (tensor<0x6xf32>, !row) -> !row
  %1 = tn.transpose %0 {permutation = array<i64: 1, 0>} : (!row) -> !column
  %2 = tn.slice %1 {starts = array<i64: 0, 0>, steps = array<i64: 1, 1>} : (!column) -> !column
  %3 = tn.reduce "max" %2 {axes = array<i64: 1>} : (!column) -> tensor<6xf32>
  %4 = tn.reshape %3 : (tensor<6xf32>) -> !row
  return %4 : !row
}

// CHECK-LABEL: @reversal_stays
// CHECK-NEXT: tn.slice
func.func @reversal_stays(%x: !row) -> !row {
  %0 = tn.slice %x {starts = array<i64: 0, 5>, steps = array<i64: 1, -1>} : (!row) -> !row
  return %0 : !row
}

// CHECK-LABEL: @maps_come_first
// CHECK-NEXT: tn.map "sqrt" %arg0
// CHECK-NEXT: tn.map "neg" {{.*}} -> tensor<6xf32>
// CHECK-NEXT: tn.broadcast {{.*}} {dimensions = array<i64: 0>} : (tensor<6xf32>) -> tensor<6x4xf32>
// CHECK-NEXT: return
func.func @maps_come_first(%x: tensor<6xf32>) -> tensor<6x4xf32> {
  %0 = tn.reshape %x : (tensor<6xf32>) -> !column
  %1 = tn.map "sqrt" %0 : (!column) -> !column
  %2 = tn.broadcast %1 {dimensions = array<i64: 0, 1>} : (!column) -> tensor<6x4xf32>
  %3 = tn.map "neg" %2 : (tensor<6x4xf32>) -> tensor<6x4xf32>
  return %3 : tensor<6x4xf32>
}

!square = tensor<6x6xf32>
// CHECK-LABEL: @outer_sum_stays
// CHECK: tn.map "add" {{.*}} -> tensor<6x6xf32>
func.func @outer_sum_stays(%x: tensor<6xf32>) -> !square {
  %0 = tn.broadcast %x {dimensions = array<i64: 0>} : (tensor<6xf32>) -> !square
  %1 = tn.broadcast %x {dimensions = array<i64: 1>} : (tensor<6xf32>) -> !square
  %2 = tn.map "add" %0, %1 : (!square, !square) -> !square
  return %2 : !square
}
