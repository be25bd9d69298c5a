// RUN: tenon-opt %s --plugin=%{test-plugins}/echo/tenon-echo.so --target=echo:small,echo:large \
// RUN:   --no-fallback --tenon-legalize --split-input-file --verify-diagnostics | FileCheck %s

!whole = !tile.view<8xf32, [1], 0>
!local = !tile.view<8xf32, [1], 1>

// Work is rewritten, and structure stays.
// CHECK-LABEL: module @rewritten
// CHECK:         tile.for
// CHECK-NEXT:      %[[IN:.*]] = tile.view
// CHECK-NEXT:      %[[X:.*]] = tile.view
// CHECK-NEXT:      "echo.move"(%[[IN]], %[[X]])
// CHECK-NEXT:      "echo.apply"(%[[X]], %[[X]], %[[X]]) {what = "mul"}
module {
  module @rewritten attributes {exec.device = 0} {
    tile.kernel(%buffer: !whole) {
      %zero = tile.constant 0
      %one = tile.constant 1
      %scratch = tile.alloc at 0 : !local
      tile.for %i = %zero to %one {
        %in = tile.view %buffer[%i] : !whole to !whole
        %x = tile.view %scratch[%zero] : !local to !local
        tile.copy %in to %x on 1 : !whole, !local
        tile.map "mul" %x, %x to %x on 0 : !local, !local to !local
      }
    }
  }
}

// -----

!v = !tile.view<32xf32, [1], 0>

// Each target of a plugin answers for its own machine.
module {
  module @on_large attributes {exec.device = 1} {
    tile.kernel(%a: !v, %b: !v) {
      tile.copy %a to %b on 1 : !v, !v
    }
  }
  // expected-error @below {{target 'echo:small' cannot run a kernel: the queue holds 16 elements}}
  module @on_small attributes {exec.device = 0} {
    tile.kernel(%a: !v, %b: !v) {
      tile.copy %a to %b on 1 : !v, !v
    }
  }
}

// -----

!v = !tile.view<32xf32, [1], 0>

// The queue is too short for this too, but that is not why no rule takes it.
module {
  // expected-error @below {{cannot run a kernel: no rule for tile.map "div" on f32}}
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !v) {
      tile.map "div" %a, %a to %a on 0 : !v, !v to !v
    }
  }
}

// -----

module {
  // expected-error @below {{a kernel needs an 'exec.device' below 2}}
  module @kernel attributes {exec.device = 2} {
    tile.kernel() {}
  }
}

// -----

module {
  // expected-error @below {{a kernel needs a body or a binary}}
  module @kernel attributes {exec.device = 0} {}
}

// -----

// CHECK-LABEL: module @finished attributes {exec.binary = "bytes"
module {
  module @finished attributes {exec.binary = "bytes", exec.device = 0} {}
}
