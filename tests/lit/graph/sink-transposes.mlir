// RUN: tenon-opt %s --tn-sink-transposes | FileCheck %s

!last = tensor<4x5x3xf32>
!first = tensor<3x4x5xf32>

// CHECK-LABEL: @cancels
// CHECK-NEXT: tn.broadcast %arg1 {dimensions = array<i64: 2>}
// CHECK-NEXT: tn.map "add" %arg0
// CHECK-NEXT: tn.pad {{.*}} {high = array<i64: 0, 1, 0>, low = array<i64: 2, 0, 0>
// CHECK-NEXT: tn.window "max" {{.*}} sizes = array<i64: 3, 2, 1>
// CHECK-NEXT: tn.concat {{.*}} {axis = 2 : i64}
// CHECK-NEXT: tn.slice {{.*}} {starts = array<i64: 0, 0, 5>, steps = array<i64: 1, 1, -2>}
// CHECK-NEXT: return
func.func @cancels(%x: !last, %bias: tensor<3xf32>) -> !last {
  %0 = tn.transpose %x {permutation = array<i64: 2, 0, 1>} : (!last) -> !first
  %1 = tn.broadcast %bias {dimensions = array<i64: 0>} : (tensor<3xf32>) -> !first
  %2 = tn.map "add" %0, %1 : (!first, !first) -> !first
  %3 = tn.pad %2 {low = array<i64: 0, 2, 0>, high = array<i64: 0, 0, 1>, value = 0.0 : f32}
      : (!first) -> tensor<3x6x6xf32>
  %4 = tn.window "max" %3 {sizes = array<i64: 1, 3, 2>, strides = array<i64: 1, 1, 1>,
      dilations = array<i64: 1, 1, 1>} : (tensor<3x6x6xf32>) -> !first
  %5 = tn.concat %4, %0 {axis = 0} : (!first, !first) -> tensor<6x4x5xf32>
  %6 = tn.slice %5 {starts = array<i64: 5, 0, 0>, steps = array<i64: -2, 1, 1>}
      : (tensor<6x4x5xf32>) -> !first
  %7 = tn.transpose %6 {permutation = array<i64: 1, 2, 0>} : (!first) -> !last
  return %7 : !last
}

// CHECK-LABEL: @shrinks_in_a_reduction
// CHECK-NEXT: tn.reduce "sum" %arg0 {axes = array<i64: 0>}
// CHECK-NEXT: tn.transpose {{.*}} (tensor<5x3xf32>) -> tensor<3x5xf32>
func.func @shrinks_in_a_reduction(%x: !last) -> tensor<3x5xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 2, 0, 1>} : (!last) -> !first
  %1 = tn.reduce "sum" %0 {axes = array<i64: 1>} : (!first) -> tensor<3x5xf32>
  return %1 : tensor<3x5xf32>
}

// CHECK-LABEL: @never_adds_one
// CHECK-NEXT: tn.transpose %arg0
// CHECK-NEXT: tn.map
// CHECK-NEXT: return
func.func @never_adds_one(%x: !last, %y: !first) -> !first {
  %0 = tn.transpose %x {permutation = array<i64: 2, 0, 1>} : (!last) -> !first
  %1 = tn.map "add" %0, %y : (!first, !first) -> !first
  return %1 : !first
}

// CHECK-LABEL: @meets_across_joined_axes
// CHECK-NEXT: tn.transpose %arg0 {permutation = array<i64: 0, 2, 3, 1>}
// CHECK-NEXT: tn.reshape
// CHECK-NEXT: return
func.func @meets_across_joined_axes(%x: tensor<2x5x3x4xf32>) -> tensor<6x4x5xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 0, 2, 1, 3>}
      : (tensor<2x5x3x4xf32>) -> tensor<2x3x5x4xf32>
  %1 = tn.reshape %0 : (tensor<2x3x5x4xf32>) -> tensor<6x5x4xf32>
  %2 = tn.transpose %1 {permutation = array<i64: 0, 2, 1>} : (tensor<6x5x4xf32>) -> tensor<6x4x5xf32>
  return %2 : tensor<6x4x5xf32>
}
