// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --tenon-schedule --tenon-lower \
// RUN:   --split-input-file | FileCheck %s

// The remainder has its own code, so no access needs a mask.
// CHECK-LABEL: func.func @kernel(%arg0: memref<65xf32>, %arg1: memref<65xf32>, %arg2: index, %arg3: index)
// CHECK:       scf.for
// CHECK:         scf.if
// CHECK:           vector.load {{.*}} vector<1xf32>
// CHECK:         else
// CHECK:           vector.load {{.*}} vector<{{4|8|16}}xf32>
!t = tensor<65xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.map "neg" %x : (!t) -> !t
  return %0 : !t
}

// -----

// Accumulators stay in registers through the reduction and the epilogue.
// CHECK-LABEL: func.func @kernel
// CHECK:       scf.for {{.*}} iter_args
// CHECK-NOT:     store
// CHECK:         vector.fma
// CHECK-NOT:     store
// CHECK:         scf.yield
// CHECK-NOT:   store
// CHECK:       math.tanh
// CHECK:       vector.store
!t = tensor<48x48xf32>
func.func @main(%x: !t, %w: !t) -> !t {
  %0 = tn.contract %x, %w {lhs_batch = array<i64>, rhs_batch = array<i64>,
                           lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 0>}
      : (!t, !t) -> !t
  %1 = tn.map "tanh" %0 : (!t) -> !t
  return %1 : !t
}
