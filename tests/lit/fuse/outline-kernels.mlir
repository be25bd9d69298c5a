// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --split-input-file | FileCheck %s

// A product and its epilogue write straight into the padded tensor, beside its two borders.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch {{.*}} -> tensor<10x8xf32>
// CHECK-NEXT:    return
// CHECK:         "reduction"
// CHECK:         "tanh"
// CHECK:         tensor.insert_slice {{.*}}[1, 0] [8, 8] [1, 1]
!t = tensor<8x8xf32>
func.func @main(%x: !t, %w: !t) -> tensor<10x8xf32> {
  %0 = tn.contract %x, %w {lhs_batch = array<i64>, rhs_batch = array<i64>,
                           lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>}
      : (!t, !t) -> !t
  %1 = tn.map "tanh" %0 : (!t) -> !t
  %2 = tn.pad %1 {low = array<i64: 1, 0>, high = array<i64: 1, 0>, value = 0.0 : f32}
      : (!t) -> tensor<10x8xf32>
  return %2 : tensor<10x8xf32>
}

// -----

// Identical kernels are one kernel.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch @kernel_0(%arg0)
// CHECK-NEXT:    exec.launch @kernel_0(%arg1)
// CHECK-NOT:   kernel_1
!t = tensor<8xf32>
func.func @main(%x: !t, %y: !t) -> (!t, !t) {
  %0 = tn.map "exp" %x : (!t) -> !t
  %1 = tn.map "exp" %y : (!t) -> !t
  return %0, %1 : !t, !t
}

// -----

// Nothing is launched for an empty tensor, or for a reduction of one.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    tn.constant dense<0xFF800000> : tensor<3xf32>
// CHECK-NEXT:    return
!empty = tensor<3x0xf32>
func.func @main(%x: !empty) -> tensor<3xf32> {
  %0 = tn.map "exp" %x : (!empty) -> !empty
  %1 = tn.reduce "max" %0 {axes = array<i64: 1>} : (!empty) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
