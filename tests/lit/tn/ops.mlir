// Every op prints as it parses, and bounds pass through shape inference.
// RUN: tenon-opt %s | tenon-opt | FileCheck %s

// CHECK-LABEL: @scalars
func.func @scalars(%x: f32, %y: f32) -> i64 {
  // CHECK: tn.map "lt" %arg0, %arg1 : (f32, f32) -> i1
  %less = tn.map "lt" %x, %y : (f32, f32) -> i1
  %least = tn.map "select" %less, %x, %y : (i1, f32, f32) -> f32
  %whole = tn.map "cast" %least : (f32) -> i64
  return %whole : i64
}

// CHECK-LABEL: @composite
func.func @composite(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: tn.composite "square"(%arg0) {power = 2 : i64} : (tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: tn.yield
  %y = tn.composite "square"(%x) {power = 2} : (tensor<4xf32>) -> tensor<4xf32> {
  ^body(%a: tensor<4xf32>):
    %b = tn.map "mul" %a, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    tn.yield %b : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

!tokens = tensor<512xi64, affine_map<()[s0] -> (s0)>>
!best = tensor<512xf32, affine_map<()[s0] -> (s0)>>
!rows = tensor<512x8xf32, affine_map<()[s0] -> (s0, 8)>>
!columns = tensor<8x512xf32, affine_map<()[s0] -> (8, s0)>>
!scores = tensor<512x512xf32, affine_map<()[s0] -> (s0, s0)>>
!pooled = tensor<255x8xf32, affine_map<()[s0] -> ((s0 + 1) floordiv 2 - 1, 8)>>
!image = tensor<1x512x8xf32, affine_map<()[s0] -> (1, s0, 8)>>
!features = tensor<1x508x4xf32, affine_map<()[s0] -> (1, s0 - 4, 4)>>

// CHECK-LABEL: @bounded
func.func @bounded(%table: tensor<10x8xf32>, %ids: !tokens, %filter: tensor<3x4x4xf32>) -> !features {
  %rows = tn.gather %table, %ids {axis = 0} : (tensor<10x8xf32>, !tokens) -> !rows
  %columns = tn.transpose %rows {permutation = array<i64: 1, 0>} : (!rows) -> !columns
  // CHECK: tn.contract {{.*}} -> tensor<512x512xf32, #
  %scores = tn.contract %rows, %columns {lhs_batch = array<i64>, rhs_batch = array<i64>,
      lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>} : (!rows, !columns) -> !scores
  %best = tn.reduce "max" %scores {axes = array<i64: 1>} : (!scores) -> !best
  %spread = tn.broadcast %best {dimensions = array<i64: 0>} : (!best) -> !rows
  %pooled = tn.window "sum" %spread {sizes = array<i64: 3, 1>, strides = array<i64: 2, 1>,
      dilations = array<i64: 1, 1>} : (!rows) -> !pooled
  %image = tn.reshape %spread : (!rows) -> !image
  // CHECK: tn.convolve {{.*}} -> tensor<1x508x4xf32, #
  %features = tn.convolve %image, %filter {strides = array<i64: 1>, dilations = array<i64: 2>,
      groups = 2} : (!image, tensor<3x4x4xf32>) -> !features
  return %features : !features
}
