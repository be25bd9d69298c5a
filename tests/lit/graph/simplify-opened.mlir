// RUN: tenon-opt %s --split-input-file --target npu --tenon-place | FileCheck %s

// Views, casts and a scale of ones cancel across the border.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[Y:.*]] = tn.map "neg" %arg0 {exec.device = 0
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %ones = tn.constant dense<1.0> : tensor<2xf16>
  %turned = tn.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf16>) -> tensor<3x2xf16>
  %wide = tn.map "cast" %turned : (tensor<3x2xf16>) -> tensor<3x2xf32>
  %y = tn.composite "unknown"(%wide, %ones) {} : (tensor<3x2xf32>, tensor<2xf16>) -> tensor<2x3xf16> {
  ^bb0(%a: tensor<3x2xf32>, %scale: tensor<2xf16>):
    %0 = tn.map "cast" %a : (tensor<3x2xf32>) -> tensor<3x2xf16>
    %1 = tn.broadcast %scale {dimensions = array<i64: 1>} : (tensor<2xf16>) -> tensor<3x2xf16>
    %2 = tn.map "mul" %0, %1 : (tensor<3x2xf16>, tensor<3x2xf16>) -> tensor<3x2xf16>
    %3 = tn.transpose %2 {permutation = array<i64: 1, 0>} : (tensor<3x2xf16>) -> tensor<2x3xf16>
    %4 = tn.map "neg" %3 : (tensor<2x3xf16>) -> tensor<2x3xf16>
    tn.yield %4 : tensor<2x3xf16>
  }
  return %y : tensor<2x3xf16>
}

// -----

// Equal work is done once, and a result that nothing reads is not computed.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[POWERS:.*]] = tn.map "exp" %arg0 {exec.device = 0
// CHECK-NEXT: %[[Y:.*]] = tn.map "add" %[[POWERS]], %[[POWERS]] {exec.device = 0
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %outer = tn.map "exp" %x : (tensor<4xf32>) -> tensor<4xf32>
  %inner:2 = tn.composite "unknown"(%x) {} : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%a: tensor<4xf32>):
    %0 = tn.map "exp" %a : (tensor<4xf32>) -> tensor<4xf32>
    %1 = tn.map "log" %a : (tensor<4xf32>) -> tensor<4xf32>
    tn.yield %0, %1 : tensor<4xf32>, tensor<4xf32>
  }
  %y = tn.map "add" %outer, %inner#0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// What a rewrite makes stays on its device: here the host, which alone has f64.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[PART:.*]] = tn.slice %arg0 {exec.device = 1{{.*}} starts = array<i64: 3, 0>, steps = array<i64: 2, 1>}
// CHECK-NEXT: %[[Y:.*]] = tn.transpose %[[PART]] {exec.device = 1
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<8x3xf64>) -> tensor<3x2xf64> {
  %odd = tn.slice %x {starts = array<i64: 1, 0>, steps = array<i64: 2, 1>} : (tensor<8x3xf64>) -> tensor<4x3xf64>
  %turned = tn.transpose %odd {permutation = array<i64: 1, 0>} : (tensor<4x3xf64>) -> tensor<3x4xf64>
  %y = tn.composite "unknown"(%turned) {} : (tensor<3x4xf64>) -> tensor<3x2xf64> {
  ^bb0(%a: tensor<3x4xf64>):
    %0 = tn.slice %a {starts = array<i64: 0, 1>, steps = array<i64: 1, 1>} : (tensor<3x4xf64>) -> tensor<3x2xf64>
    tn.yield %0 : tensor<3x2xf64>
  }
  return %y : tensor<3x2xf64>
}

// -----

// A part of a mask is computed from parts of its vectors, anew for each reader.
// CHECK-LABEL: func.func @main
// CHECK-NOT: 6x8
// CHECK: tn.slice %arg1 {{.*}} starts = array<i64: 4>, {{.*}} -> tensor<4xf32>
// CHECK-NOT: 6x8
// CHECK-COUNT-2: tn.map "lt" {{.*}} {exec.device = 0{{.*}} -> tensor<6x4xi1>
// CHECK-NOT: 6x8
func.func @main(%queries: tensor<6xf32>, %keys: tensor<8xf32>) -> (tensor<6x4xi1>, tensor<6x4xi1>) {
  %rows = tn.broadcast %queries {dimensions = array<i64: 0>} : (tensor<6xf32>) -> tensor<6x8xf32>
  %columns = tn.broadcast %keys {dimensions = array<i64: 1>} : (tensor<8xf32>) -> tensor<6x8xf32>
  %mask = tn.map "lt" %rows, %columns : (tensor<6x8xf32>, tensor<6x8xf32>) -> tensor<6x8xi1>
  %0 = tn.slice %mask {starts = array<i64: 0, 4>, steps = array<i64: 1, 1>} : (tensor<6x8xi1>) -> tensor<6x4xi1>
  %1 = tn.slice %mask {starts = array<i64: 0, 4>, steps = array<i64: 1, 1>} : (tensor<6x8xi1>) -> tensor<6x4xi1>
  return %0, %1 : tensor<6x4xi1>, tensor<6x4xi1>
}
