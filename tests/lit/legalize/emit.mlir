// RUN: tenon-opt %s --plugin=%{test-plugins}/echo/tenon-echo.so --target=echo --tenon-legalize \
// RUN:   --tenon-emit --split-input-file --verify-diagnostics | FileCheck %s

// The echo plugin's binary says what the IR view showed it. Element type 12 is f32, and 3 is i16.

!whole = !tile.view<8xf32, [1], 0>
!rows = !tile.view<2x4xf32, [-4, 1], 0>

// CHECK-LABEL: module @tiles attributes {exec.binary = "tile.kernel
// CHECK-SAME:    -> %0 view of 12 shape 8 strides 1 in 0 (
// CHECK-SAME:    tile.constant <value 4> -> %1 index;
// CHECK-SAME:    tile.alloc <address 64> -> %2 view of 12 shape 8 strides 1 in 1;
// CHECK-SAME:    tile.for %1 %1 -> %3 index (
// CHECK-SAME:    tile.view %0(argument) %3(argument) -> %4 view of 12 shape 2 4 strides -4 1 in 0;
// CHECK-SAME:    echo.apply from pad1 %4 <what 1.5 bytes 0 0 192 63>; ); ); ", exec.device = 0 : i64} {
// CHECK-NEXT:  }
module {
  module @tiles attributes {exec.device = 0} {
    tile.kernel(%buffer: !whole) {
      %four = tile.constant 4
      %scratch = tile.alloc at 64 : !tile.view<8xf32, [1], 1>
      tile.for %i = %four to %four {
        %rows = tile.view %buffer[%i] : !whole to !rows
        tile.fill %rows with (1.5 : f32) on 0 : !rows loc("pad1"("Pad"))
      }
    }
  }
}

// -----

!t = tensor<2x3xi16>

// CHECK-LABEL: module @graph attributes {exec.binary = "func.func
// CHECK-SAME:    -> %0 tensor of 3 shape 2 3 (
// CHECK-SAME:    echo.combine %0(argument) %0(argument) <what <axes integers 0 -1><exact true>
// CHECK-SAME:    <label 'relu'><low -1><mask 255><weights elements 2 1 2 1 tensor of 3 shape 2>>
// CHECK-SAME:    func.return %1;
module {
  module @graph attributes {exec.device = 0} {
    func.func @kernel(%x: !t) -> !t {
      %y = "echo.combine"(%x, %x) {what = {
        axes = array<i64: 0, -1>, exact = true, label = "relu", low = -1 : i8, mask = 255 : ui8,
        weights = dense<258> : tensor<2xi16>
      }} : (!t, !t) -> !t
      return %y : !t
    }
  }
}

// -----

module {
  // expected-error @below {{plugin 'echo': its emitter failed: the attribute is not a dictionary}}
  module @throws attributes {exec.device = 0} {
    tile.kernel(%buffer: !tile.view<8xf32, [1], 0>) {
      "echo.apply"(%buffer) {what} : (!tile.view<8xf32, [1], 0>) -> ()
    }
  }
}
