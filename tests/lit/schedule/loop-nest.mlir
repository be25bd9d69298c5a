// RUN: tenon-opt %s --target=cpu --tenon-place --tenon-fuse --tenon-schedule --split-input-file \
// RUN:   | FileCheck %s

// Dense elementwise loops merge into one.
// CHECK: extents = [120]
!t = tensor<2x1x6x10xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.map "neg" %x : (!t) -> !t
  return %0 : !t
}

// -----

// In a channels-last convolution, a window's columns continue into its channels.
// CHECK: extents = [7, 7, 32, 3, 24], {{.*}} lanes = 2
func.func @main(%x: tensor<1x9x9x8xf32>, %w: tensor<3x3x8x32xf32>) -> tensor<1x7x7x32xf32> {
  %0 = tn.convolve %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, groups = 1}
      : (tensor<1x9x9x8xf32>, tensor<3x3x8x32xf32>) -> tensor<1x7x7x32xf32>
  return %0 : tensor<1x7x7x32xf32>
}

// -----

// The lanes follow memory, even along the reduction.
// CHECK: extents = [64, 512], {{.*}} lanes = 1
func.func @main(%x: tensor<64x512xf32>) -> tensor<64xf32> {
  %0 = tn.reduce "sum" %x {axes = array<i64: 1>} : (tensor<64x512xf32>) -> tensor<64xf32>
  return %0 : tensor<64xf32>
}
