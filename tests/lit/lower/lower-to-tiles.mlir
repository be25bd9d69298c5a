// RUN: tenon-opt %s --target=npu --tenon-place --tenon-fuse --tenon-schedule --tenon-lower \
// RUN:   | tenon-opt | FileCheck %s

// A tile goes in (engine 2), through the vector engine (1) and out (4). Each engine waits for its
// data, and for the previous iteration's reader of the buffer that it overwrites.

// CHECK:      tile.kernel
// CHECK:      tile.core_id
// CHECK:      tile.for
// CHECK:      tile.signal from 1 to 2
// CHECK-NEXT: tile.wait from 1 to 2
// CHECK-NEXT: tile.copy {{.*}} on 2
// CHECK:      tile.signal from 2 to 1
// CHECK-NEXT: tile.wait from 2 to 1
// CHECK-NEXT: tile.signal from 4 to 1
// CHECK-NEXT: tile.wait from 4 to 1
// CHECK-NEXT: tile.map "exp" {{.*}} on 1
// CHECK-NOT:  tile.wait
// CHECK:      tile.signal from 1 to 4
// CHECK-NEXT: tile.wait from 1 to 4
// CHECK-NEXT: tile.copy {{.*}} on 4
// CHECK-NOT:  tile.wait
!t = tensor<4194304xf32>
func.func @main(%x: !t) -> !t {
  %0 = tn.map "exp" %x : (!t) -> !t
  return %0 : !t
}
