// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --split-input-file --fusion=loop \
// RUN:   | FileCheck %s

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

// -----

// A grouped convolution keeps its epilogue, which then has a loop over the groups too.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch {{.*}} -> tensor<1x4x2x3xf32>
// CHECK-NEXT:    tn.reshape
// CHECK-NEXT:    return
!t = tensor<1x4x6xf32>
func.func @main(%x: tensor<1x5x4xf32>, %w: tensor<2x2x6xf32>, %y: !t) -> !t {
  %0 = tn.convolve %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 2}
      : (tensor<1x5x4xf32>, tensor<2x2x6xf32>) -> !t
  %1 = tn.map "add" %0, %y : (!t, !t) -> !t
  return %1 : !t
}

// -----

// Each sum is narrowed before it is stored, and the scalar that scales one needs no kernel.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch {{.*}} -> tensor<8xf16>
// CHECK-NEXT:    exec.launch {{.*}} -> tensor<8xf16>
// CHECK-NEXT:    return
!in = tensor<8x8xf32>
!sums = tensor<8xf32>
!t = tensor<8xf16>
func.func @main(%x: !in, %y: !in) -> !t {
  %0 = tn.reduce "sum" %x {axes = array<i64: 1>} : (!in) -> !sums
  %1 = tn.reduce "sum" %y {axes = array<i64: 1>} : (!in) -> !sums
  %2 = tn.map "cast" %0 : (!sums) -> !t
  %3 = tn.map "cast" %1 : (!sums) -> !t
  %4 = tn.map "add" %2, %3 : (!t, !t) -> !t
  %5 = tn.constant dense<0.1> : tensor<f32>
  %6 = tn.map "cast" %5 : (tensor<f32>) -> tensor<f16>
  %7 = tn.broadcast %6 {dimensions = array<i64>} : (tensor<f16>) -> !t
  %8 = tn.map "mul" %4, %7 : (!t, !t) -> !t
  return %8 : !t
}
