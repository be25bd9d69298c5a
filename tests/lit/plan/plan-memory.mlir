// RUN: tenon-opt %s --target=cpu --fusion=none --tenon-place --tenon-fuse --tenon-plan \
// RUN:   --split-input-file | FileCheck %s

// A chain alternates between two places, whatever its length. The input and the output have their own.
// CHECK:      exec.arena_sizes = array<i64: 1024>
// CHECK:      @main({{.*}} {exec.offsets = array<i64: 0>})
// CHECK-NEXT: exec.offsets = array<i64: 512>
// CHECK-NEXT: exec.offsets = array<i64: 768>
// CHECK-NEXT: exec.offsets = array<i64: 512>
// CHECK-NEXT: exec.offsets = array<i64: 256>
!t = tensor<64xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.map "exp" %x : (!t) -> !t
  %1 = tn.map "neg" %0 : (!t) -> !t
  %2 = tn.map "abs" %1 : (!t) -> !t
  %3 = tn.map "exp" %2 : (!t) -> !t
  return %3 : !t
}

// -----

// An output lives to the end, also through a reshape. An unused input gets no place.
// CHECK:      exec.arena_sizes = array<i64: 1024>
// CHECK:      @main({{.*}} {exec.offsets = array<i64: 0>}, {{.*}} {exec.offsets = array<i64: -1>})
// CHECK-NEXT: exec.offsets = array<i64: 256>
// CHECK-NEXT: tn.reshape
// CHECK-NEXT: exec.offsets = array<i64: 768>
// CHECK-NEXT: exec.offsets = array<i64: 512>
!t = tensor<64xf32>
func.func @main(%x: !t, %unused: !t) -> (tensor<8x8xf32>, !t) {
  %0 = tn.map "exp" %x : (!t) -> !t
  %square = tn.reshape %0 : (!t) -> tensor<8x8xf32>
  %1 = tn.map "neg" %0 : (!t) -> !t
  %2 = tn.map "abs" %1 : (!t) -> !t
  return %square, %2 : tensor<8x8xf32>, !t
}

// -----

// Two freed neighbours make room for one tensor of twice the size.
// CHECK:      exec.arena_sizes = array<i64: 1536>
// CHECK:      @kernel_0({{.*}} {exec.offsets = array<i64: 768>}
// CHECK-NEXT: exec.offsets = array<i64: 1024>
// CHECK-NEXT: exec.offsets = array<i64: 1280>
// CHECK-NEXT: exec.offsets = array<i64: 768>
!t = tensor<64xf32>
!wide = tensor<128xf32>
func.func @main(%x: !t) -> !wide {
  %0 = tn.map "exp" %x : (!t) -> !t
  %1 = tn.map "neg" %x : (!t) -> !t
  %2 = tn.map "add" %0, %1 : (!t, !t) -> !t
  %3 = tn.concat %2, %x {axis = 0} : (!t, !t) -> !wide
  %4 = tn.map "exp" %3 : (!wide) -> !wide
  return %4 : !wide
}
