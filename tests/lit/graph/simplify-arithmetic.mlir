// RUN: tenon-opt %s --tn-simplify-arithmetic | FileCheck %s
// RUN: tenon-opt %s --tn-simplify-arithmetic --tn-fold-constants | FileCheck %s --check-prefix=VALUE

!f = tensor<3xf32>

// Adding +0 turns -0 into +0, so it stays.
// CHECK-LABEL: @identities
// CHECK-NEXT: tn.constant dense<0.0
// CHECK-NEXT: tn.map "add" %arg0
// CHECK-NEXT: return
func.func @identities(%x: !f) -> !f {
  %one = tn.constant dense<1.0> : !f
  %zero = tn.constant dense<0.0> : !f
  %0 = tn.map "mul" %one, %x : (!f, !f) -> !f
  %1 = tn.map "div" %0, %one : (!f, !f) -> !f
  %2 = tn.map "sub" %1, %zero : (!f, !f) -> !f
  %3 = tn.map "add" %2, %zero : (!f, !f) -> !f
  return %3 : !f
}

// Only the round trip through a wider type goes.
// CHECK-LABEL: @casts
// CHECK-NEXT: tn.map "cast" %arg0 : (tensor<3xf32>) -> tensor<3xf16>
// CHECK-NEXT: tn.map "cast" {{.*}} -> tensor<3xf32>
// CHECK-NEXT: return
func.func @casts(%x: !f) -> !f {
  %0 = tn.map "cast" %x : (!f) -> tensor<3xf64>
  %1 = tn.map "cast" %0 : (tensor<3xf64>) -> !f
  %2 = tn.map "cast" %1 : (!f) -> tensor<3xf16>
  %3 = tn.map "cast" %2 : (tensor<3xf16>) -> !f
  return %3 : !f
}

// CHECK-LABEL: @logic
// CHECK: %[[LOW_BITS:.*]] = tn.map "and" %arg1
// CHECK-NEXT: return %arg0, %[[LOW_BITS]]
func.func @logic(%x: tensor<3xi1>, %n: tensor<3xi8>) -> (tensor<3xi1>, tensor<3xi8>) {
  %true = tn.constant dense<true> : tensor<3xi1>
  %one = tn.constant dense<1> : tensor<3xi8>
  %0 = tn.map "not" %x : (tensor<3xi1>) -> tensor<3xi1>
  %1 = tn.map "not" %0 : (tensor<3xi1>) -> tensor<3xi1>
  %2 = tn.map "and" %true, %1 : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
  %3 = tn.map "and" %n, %one : (tensor<3xi8>, tensor<3xi8>) -> tensor<3xi8>
  return %2, %3 : tensor<3xi1>, tensor<3xi8>
}

// CHECK-LABEL: @square
// CHECK-NEXT: tn.map "mul" %arg0, %arg0
func.func @square(%x: !f) -> !f {
  %two = tn.constant dense<2.0> : !f
  %0 = tn.map "pow" %x, %two : (!f, !f) -> !f
  return %0 : !f
}

// CHECK-LABEL: @root
// CHECK-NOT: "pow"
// VALUE-LABEL: @root
// VALUE-NEXT: dense<[3.000000e+00, 0.000000e+00, 0x7F800000]>
func.func @root() -> !f {
  %x = tn.constant dense<[9.0, -0.0, 0xFF800000]> : !f
  %half = tn.constant dense<0.5> : !f
  %0 = tn.map "pow" %x, %half : (!f, !f) -> !f
  return %0 : !f
}
