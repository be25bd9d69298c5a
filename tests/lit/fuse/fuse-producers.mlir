// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --split-input-file --fusion=loop \
// RUN:   | FileCheck %s
// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --split-input-file --fusion=none \
// RUN:   | FileCheck %s --check-prefix=NONE

// A diamond of elementwise ops, and the transpose before it, become the producer of a reduction.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch
// CHECK-NEXT:    return
// CHECK:         linalg.generic {{.*}} ins(%arg0 : tensor<4x8xf32>)
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:    "exp"
// CHECK-NEXT:    "tanh"
// CHECK-NEXT:    "mul"
// CHECK-NEXT:    "add"
// Without fusion each node is a kernel, but for the view.
// NONE-LABEL: func.func @main
// NONE-COUNT-4: exec.launch
// NONE-NEXT:    return
!t = tensor<8x4xf32>
func.func @main(%x: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 1, 0>} : (tensor<4x8xf32>) -> !t
  %1 = tn.map "exp" %0 : (!t) -> !t
  %2 = tn.map "tanh" %1 : (!t) -> !t
  %3 = tn.map "mul" %1, %2 : (!t, !t) -> !t
  %4 = tn.reduce "sum" %3 {axes = array<i64: 1>} : (!t) -> tensor<8xf32>
  return %4 : tensor<8xf32>
}

// -----

// An intermediate that is also an output stays in memory.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %[[EXP:.*]] = exec.launch @kernel_0(%arg0)
// CHECK-NEXT:    %[[MUL:.*]] = exec.launch @kernel_1(%arg0, %[[EXP]])
// CHECK-NEXT:    return %[[EXP]], %[[MUL]]
!t = tensor<8xf32>
func.func @main(%x: !t) -> (!t, !t) {
  %0 = tn.map "exp" %x : (!t) -> !t
  %1 = tn.map "mul" %x, %0 : (!t, !t) -> !t
  return %0, %1 : !t, !t
}

// -----

// Fusing through a broadcast would compute each exponential 64 times.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch {{.*}} -> tensor<8xf32>
// CHECK-NEXT:    exec.launch {{.*}} -> tensor<8x64xf32>
// CHECK-NEXT:    return
!wide = tensor<8x64xf32>
func.func @main(%x: tensor<8xf32>, %y: !wide) -> !wide {
  %0 = tn.map "exp" %x : (tensor<8xf32>) -> tensor<8xf32>
  %1 = tn.broadcast %0 {dimensions = array<i64: 0>} : (tensor<8xf32>) -> !wide
  %2 = tn.map "add" %1, %y : (!wide, !wide) -> !wide
  return %2 : !wide
}

// -----

// A widening joins each of its readers, and leaves its producer to write the narrow type.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch @kernel_0(%arg0) : (tensor<8x8xf32>) -> tensor<8x8xf16>
// CHECK-NEXT:    exec.launch @kernel_1({{.*}}f16>) -> tensor<8x8xf32>
// CHECK-NEXT:    return
!single = tensor<8x8xf32>
!half = tensor<8x8xf16>
func.func @main(%x: !single, %w: !half) -> !single {
  %0 = tn.map "cast" %x : (!single) -> !half
  %1 = tn.map "cast" %0 : (!half) -> !single
  %2 = tn.map "cast" %w : (!half) -> !single
  %3 = tn.contract %1, %2 {lhs_batch = array<i64>, rhs_batch = array<i64>,
                           lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>}
      : (!single, !single) -> !single
  %4 = tn.map "add" %3, %1 : (!single, !single) -> !single
  return %4 : !single
}

// -----

// A contraction reads narrow integers where they are, and widens them in registers.
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    exec.launch @kernel_0(%arg0, %arg1)
// CHECK-NEXT:    return
!wide = tensor<8x8xi32>
func.func @main(%x: tensor<8x8xui8>, %w: tensor<8x8xi8>) -> !wide {
  %0 = tn.map "cast" %x : (tensor<8x8xui8>) -> !wide
  %1 = tn.map "cast" %w : (tensor<8x8xi8>) -> !wide
  %2 = tn.contract %0, %1 {lhs_batch = array<i64>, rhs_batch = array<i64>,
                           lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>}
      : (!wide, !wide) -> !wide
  return %2 : !wide
}
