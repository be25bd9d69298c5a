// RUN: tenon-opt %s --tn-hoist-invariants | FileCheck %s

!list = tensor<4xf32>
!prefix = tensor<4xf32, affine_map<()[s0] -> (s0)>>

// What reads a symbol that the loop binds stays in it, though its operands are from outside.
// CHECK:      tn.map "exp"
// CHECK-NEXT: tn.loop
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   tn.bind
// CHECK-NEXT:   tn.reshape
// CHECK-NEXT:   tn.reduce
// CHECK-NEXT:   tn.extent
func.func @main(%x: !list, %go: tensor<i1>, %n: tensor<i64>, %zero: tensor<f32>) -> tensor<f32> {
  %last:3 = tn.loop (%go, %n, %zero)
      : (tensor<i1>, tensor<i64>, tensor<f32>) -> (tensor<i1>, tensor<i64>, tensor<f32>) {
  ^bb0(%again: tensor<i1>, %count: tensor<i64>, %total: tensor<f32>):
    tn.bind %count as 0
    %powers = tn.map "exp" %x : (!list) -> !list
    %prefix = tn.reshape %powers : (!list) -> !prefix
    %sum = tn.reduce "sum" %prefix {axes = array<i64: 0>} : (!prefix) -> tensor<f32>
    %same = tn.extent 0 : tensor<i64>
    tn.yield %again, %same, %sum : tensor<i1>, tensor<i64>, tensor<f32>
  }
  return %last#2 : tensor<f32>
}
