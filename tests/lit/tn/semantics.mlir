// The corner cases that `tn` defines, as the evaluator computes them.
// RUN: tenon-opt %s --tn-fold-constants | FileCheck %s

!i = tensor<4xi64>
// CHECK-LABEL: @integer_division
// CHECK: dense<[-1, -1, 0, -9223372036854775808]>
// CHECK: dense<[2, -2, 0, 0]>
func.func @integer_division() -> (!i, !i) {
  %x = tn.constant dense<[5, -5, 7, -9223372036854775808]> : !i
  %y = tn.constant dense<[-3, 3, 0, -1]> : !i
  %quotient = tn.map "div" %x, %y : (!i, !i) -> !i
  %rest = tn.map "rem" %x, %y : (!i, !i) -> !i
  return %quotient, %rest : !i, !i
}

!u = tensor<2xui8>
// CHECK-LABEL: @unsigned
// CHECK: dense<[44, 0]>
// CHECK: dense<[true, false]>
func.func @unsigned() -> (!u, tensor<2xi1>) {
  %x = tn.constant dense<[200, 1]> : !u
  %y = tn.constant dense<[100, 255]> : !u
  %sum = tn.map "add" %x, %y : (!u, !u) -> !u
  %greater = tn.map "gt" %x, %y : (!u, !u) -> tensor<2xi1>
  return %sum, %greater : !u, tensor<2xi1>
}

!f = tensor<5xf32>
// CHECK-LABEL: @casts
// CHECK: dense<[-1, 127, -128, 0, 0]>
// CHECK: dense<[true, true, true, true, false]>
// CHECK: dense<[false, false, false, false, true]>
func.func @casts() -> (tensor<5xi8>, tensor<5xi1>, tensor<5xi1>) {
  %x = tn.constant dense<[-1.9, 300.0, 0xFF800000, 0x7FC00000, -0.0]> : !f
  %small = tn.map "cast" %x : (!f) -> tensor<5xi8>
  %truth = tn.map "cast" %x : (!f) -> tensor<5xi1>
  %untruth = tn.map "not" %truth : (tensor<5xi1>) -> tensor<5xi1>
  return %small, %truth, %untruth : tensor<5xi8>, tensor<5xi1>, tensor<5xi1>
}

!g = tensor<3xf32>
// CHECK-LABEL: @floats
// CHECK: dense<[0x7FC00000, 0x7FC00000, 3.000000e+00]>
// CHECK: dense<[0x7FC00000, 2.000000e+00, 4.000000e+00]>
// CHECK: dense<0x7FC00000> : tensor<f32>
func.func @floats() -> (!g, !g, tensor<f32>) {
  %x = tn.constant dense<[0x7FC00000, 2.5, 3.5]> : !g
  %y = tn.constant dense<[1.0, 0x7FC00000, 3.0]> : !g
  %least = tn.map "min" %x, %y : (!g, !g) -> !g
  %even = tn.map "round" %x : (!g) -> !g
  %most = tn.reduce "max" %y {axes = array<i64: 0>} : (!g) -> tensor<f32>
  return %least, %even, %most : !g, !g, tensor<f32>
}

// CHECK-LABEL: @gather_wraps_then_clamps
// CHECK: dense<[30, 10, 10, 30]>
func.func @gather_wraps_then_clamps() -> tensor<4xi16> {
  %data = tn.constant dense<[10, 20, 30]> : tensor<3xi16>
  %indices = tn.constant dense<[-1, -3, -4, 3]> : !i
  %picked = tn.gather %data, %indices {axis = 0} : (tensor<3xi16>, !i) -> tensor<4xi16>
  return %picked : tensor<4xi16>
}

// CHECK-LABEL: @empty_reduction
// CHECK: dense<-128> : tensor<2xi8>
func.func @empty_reduction() -> tensor<2xi8> {
  %none = tn.constant dense<> : tensor<2x0xi8>
  %most = tn.reduce "max" %none {axes = array<i64: 1>} : (tensor<2x0xi8>) -> tensor<2xi8>
  return %most : tensor<2xi8>
}
