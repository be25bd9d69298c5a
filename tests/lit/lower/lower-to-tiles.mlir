// DEFINE: %{lower} = tenon-opt %s --split-input-file --target=npu --no-fallback --tenon-place \
// DEFINE:   --tenon-fuse --tenon-schedule --tenon-lower
// RUN: %{lower} | tenon-opt --split-input-file | FileCheck %s

// A tile goes in (engine 2), through the vector engine (1) in place, and out (4). The event that
// frees its slot is primed, so the next tile loads meanwhile, and it is drained at the end.

// CHECK-LABEL: tile.kernel
// CHECK:       tile.alloc
// CHECK:       tile.signal from 4 to 2 event 1
// CHECK:       tile.for
// CHECK:         tile.signal from 4 to 2 event 1
// CHECK-NEXT:    tile.wait from 4 to 2 event 1
// CHECK-NOT:     tile.wait
// CHECK:         tile.copy {{.*}} on 2
// CHECK-NEXT:    tile.signal from 2 to 1 event 0
// CHECK-NEXT:    tile.wait from 2 to 1 event 0
// CHECK-NEXT:    tile.map "exp" %[[TILE:.*]] to %[[TILE]] on 1
// CHECK-NEXT:    tile.signal from 1 to 4 event 0
// CHECK-NEXT:    tile.wait from 1 to 4 event 0
// CHECK-NOT:     tile.wait
// CHECK:         tile.copy {{.*}} on 4
// CHECK:       {{^      tile.wait from 4 to 2 event 1}}
!t = tensor<4194304xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.map "exp" %x : (!t) -> !t
  return %0 : !t
}

// -----

// The padding is never stored. The copy into L1 (memory 1) adds it.

// CHECK-LABEL: func.func @main
// CHECK-NEXT:  exec.launch
// CHECK-NEXT:  return
// CHECK:       tile.pad {{.*}} with(0.0{{.*}} on 2 {{.*}}, 1>
// CHECK:       tile.copy {{.*}} on 3
// CHECK:       tile.contract
!image = tensor<8x28x28x128xf16>
!padded = tensor<8x30x30x128xf16>
!filter = tensor<3x3x128x128xf16>
func.func @main(%x: !image, %w: !filter) -> !image {
  %0 = tn.pad %x {low = array<i64: 0, 1, 1, 0>, high = array<i64: 0, 1, 1, 0>, value = 0.0 : f16}
      : (!image) -> !padded
  %1 = tn.convolve %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, groups = 1}
      : (!padded, !filter) -> !image
  return %1 : !image
}

// -----

// Rows are centred in one kernel, which loads them once and converts as it reads and writes.

// CHECK-LABEL: func.func @main
// CHECK-NEXT:  exec.launch
// CHECK-NEXT:  return
// CHECK:       tile.copy
// CHECK-NOT:   {{tile.copy|"cast"}}
// CHECK:       tile.reduce "max"
// CHECK-NOT:   {{tile.copy|"cast"}}
// CHECK:       tile.map "sub" {{.*}}xf16, {{.*}}xf32, {{.*}} to !tile.view<{{.*}}xf16,
!narrow = tensor<64x300xf16>
!wide = tensor<64x300xf32>
func.func @main(%x: !narrow) -> !narrow {
  %0 = tn.map "cast" %x : (!narrow) -> !wide
  %1 = tn.reduce "max" %0 {axes = array<i64: 1>} : (!wide) -> tensor<64xf32>
  %2 = tn.broadcast %1 {dimensions = array<i64: 0>} : (tensor<64xf32>) -> !wide
  %3 = tn.map "sub" %0, %2 : (!wide, !wide) -> !wide
  %4 = tn.map "cast" %3 : (!wide) -> !narrow
  return %4 : !narrow
}
