// RUN: tenon-opt %s --tn-fold-constants | FileCheck %s

!m = tensor<2x2xi32>
// CHECK-LABEL: @through_a_broadcast
// CHECK-NEXT: tn.constant dense<{{\[}}[10, 200], [30, 400]]>
// CHECK-NEXT: return
func.func @through_a_broadcast() -> !m {
  %weights = tn.constant dense<[[1, 2], [3, 4]]> : !m
  %scale = tn.constant dense<[10, 100]> : tensor<2xi32>
  %spread = tn.broadcast %scale {dimensions = array<i64: 1>} : (tensor<2xi32>) -> !m
  %scaled = tn.map "mul" %weights, %spread : (!m, !m) -> !m
  return %scaled : !m
}

!large = tensor<100000x100000xi32>
// CHECK-LABEL: @nothing_large_is_stored
// CHECK: tn.broadcast
// CHECK: tn.iota
// CHECK: tn.map
// CHECK: tn.reduce
func.func @nothing_large_is_stored() -> tensor<i32> {
  %one = tn.constant dense<1> : tensor<i32>
  %ones = tn.broadcast %one {dimensions = array<i64>} : (tensor<i32>) -> !large
  %rows = tn.iota {axis = 0} : !large
  %sum = tn.map "add" %ones, %rows : (!large, !large) -> !large
  %total = tn.reduce "sum" %sum {axes = array<i64: 0, 1>} : (!large) -> tensor<i32>
  return %total : tensor<i32>
}

// The resource survives its fold here, because the next function holds it too.
// CHECK-LABEL: @packs_a_weight
// CHECK-NEXT: tn.constant dense<{{\[}}[1, 3], [2, 0]]>
func.func @packs_a_weight() -> tensor<2x2xi8> {
  %weights = tn.constant dense_resource<shared> : tensor<3xi8>
  %padded = tn.pad %weights {low = array<i64: 0>, high = array<i64: 1>, value = 0 : i8}
      : (tensor<3xi8>) -> tensor<4xi8>
  %tiles = tn.reshape %padded : (tensor<4xi8>) -> tensor<2x2xi8>
  %packed = tn.transpose %tiles {permutation = array<i64: 1, 0>} : (tensor<2x2xi8>) -> tensor<2x2xi8>
  return %packed : tensor<2x2xi8>
}

// CHECK-LABEL: @inside_regions
func.func @inside_regions(%go: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %two = tn.constant dense<2.0> : tensor<f32>
  // CHECK: tn.loop
  %last:2 = tn.loop (%go, %x) : (tensor<i1>, tensor<f32>) -> (tensor<i1>, tensor<f32>) {
  ^body(%again: tensor<i1>, %state: tensor<f32>):
    // CHECK: tn.if
    %next = tn.if %again -> tensor<f32> {
      // CHECK-NEXT: tn.constant dense<4.0
      // CHECK-NEXT: tn.yield
      %four = tn.map "mul" %two, %two : (tensor<f32>, tensor<f32>) -> tensor<f32>
      tn.yield %four : tensor<f32>
    } else {
      tn.yield %state : tensor<f32>
    }
    tn.yield %again, %next : tensor<i1>, tensor<f32>
  }
  return %last#1 : tensor<f32>
}

!ones = tensor<8xf32, affine_map<()[s0] -> (s0)>>

// CHECK-LABEL: @sum_to_an_extent
func.func @sum_to_an_extent(%size: tensor<i64>) -> tensor<f32> {
  tn.bind %size as 0
  %one = tn.constant dense<1.0> : tensor<f32>
  %ones = tn.broadcast %one {dimensions = array<i64>} : (tensor<f32>) -> !ones
  // CHECK: tn.reduce
  %sum = tn.reduce "sum" %ones {axes = array<i64: 0>} : (!ones) -> tensor<f32>
  return %sum : tensor<f32>
}

// CHECK-LABEL: @inside_a_composite
// CHECK: tn.composite
// CHECK: tn.constant dense<2.000000e+00> : tensor<f16>
// CHECK-NEXT: tn.map "mul"
func.func @inside_a_composite(%x: tensor<f16>) -> tensor<f16> {
  %y = tn.composite "double"(%x) {} : (tensor<f16>) -> tensor<f16> {
  ^bb0(%own: tensor<f16>):
    %wide = tn.constant dense<2.0> : tensor<f32>
    %two = tn.map "cast" %wide : (tensor<f32>) -> tensor<f16>
    %product = tn.map "mul" %own, %two : (tensor<f16>, tensor<f16>) -> tensor<f16>
    tn.yield %product : tensor<f16>
  }
  return %y : tensor<f16>
}

// CHECK-LABEL: @keeps_a_weight
// CHECK: shared: "0x01000000010203"
func.func @keeps_a_weight(%x: tensor<3xi8>) -> tensor<3xi8> {
  %weights = tn.constant dense_resource<shared> : tensor<3xi8>
  %sum = tn.map "add" %x, %weights : (tensor<3xi8>, tensor<3xi8>) -> tensor<3xi8>
  return %sum : tensor<3xi8>
}

{-# dialect_resources: { builtin: { shared: "0x01000000010203" } } #-}
