// RUN: tenon-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a view needs at least one dimension, and a stride for each}}
tile.kernel(%a: !tile.view<4x4xf32, [1], 0>) {}

// -----

// expected-error @+1 {{a view holds integers or floats, not 'index'}}
tile.kernel(%a: !tile.view<4xindex, [1], 0>) {}

// -----

tile.kernel() {
  %0 = tile.core_id
  // expected-error @+1 {{has the unknown kind 'shift'}}
  %1 = tile.index "shift" %0, %0
}

// -----

tile.kernel() {
  %0 = tile.core_id
  // expected-error @+1 {{needs one block argument of type index}}
  "tile.for"(%0, %0) ({ ^body: }) : (index, index) -> ()
}

// -----

!flat = !tile.view<4xf32, [1], 0>
tile.kernel(%a: !flat) {
  %0 = tile.constant 0
  %1 = tile.view %a[%0] : !flat to !flat
  // expected-error @+1 {{must view a kernel argument or a tile.alloc}}
  %2 = tile.view %1[%0] : !flat to !flat
}

// -----

!flat = !tile.view<4xf32, [1], 0>
tile.kernel(%a: !flat) {
  %0 = tile.constant 0
  // expected-error @+1 {{must keep its buffer's memory and element type}}
  %1 = tile.view %a[%0] : !flat to !tile.view<4xf32, [1], 1>
}

// -----

!four = !tile.view<4xf32, [1], 0>
!five = !tile.view<5xf32, [1], 1>
tile.kernel(%a: !four, %b: !five) {
  // expected-error @+1 {{needs views of one shape and element type}}
  tile.copy %a to %b on 0 : !four, !five
}

// -----

!transposed = !tile.view<2x2xf32, [1, 2], 1>
tile.kernel(%a: !transposed) {
  // expected-error @+1 {{needs dense row-major matrices}}
  tile.contract %a, %a to %a accumulate false on 0 : !transposed, !transposed, !transposed
}

// -----

!wide = !tile.view<2x3xf32, [3, 1], 1>
tile.kernel(%a: !wide) {
  // expected-error @+1 {{needs operands of shapes MxK, KxN and MxN}}
  tile.contract %a, %a to %a accumulate false on 0 : !wide, !wide, !wide
}

// -----

!four = !tile.view<4xf32, [1], 1>
tile.kernel(%a: !four) {
  // expected-error @+1 {{needs a value of its target's element type}}
  tile.fill %a with (1 : i32) on 0 : !four
}

// -----

!four = !tile.view<4xf32, [1], 1>
tile.kernel(%a: !four) {
  // expected-error @+1 {{has the unknown kind 'relu'}}
  tile.map "relu" %a to %a on 0 : !four to !four
}

// -----

!four = !tile.view<4xf32, [1], 1>
!five = !tile.view<5xf32, [1], 1>
tile.kernel(%a: !four, %b: !five) {
  // expected-error @+1 {{needs views of one shape}}
  tile.map "neg" %a to %b on 0 : !four to !five
}

// -----

!four = !tile.view<4xf32, [1], 1>
tile.kernel(%a: !four) {
  // expected-error @+1 {{has the unknown kind 'mean'}}
  tile.reduce "mean" %a to %a on 0 : !four to !four
}

// -----

!four = !tile.view<4xf32, [1], 1>
!two = !tile.view<2xf32, [1], 1>
tile.kernel(%a: !four, %b: !two) {
  // expected-error @+1 {{needs a target whose dimensions are the source's or 1}}
  tile.reduce "sum" %a to %b on 0 : !four to !two
}

// -----

!flat = !tile.view<4xf32, [1], 0>
tile.kernel(%a: !flat) {
  %0 = tile.constant 0
  // expected-error @+1 {{needs a begin and an end for each dimension}}
  tile.pad %a within [%0] to %a with (0.0 : f32) on 2 : !flat, !flat
}

// -----

!flat = !tile.view<4xf32, [1], 0>
tile.kernel(%a: !flat) {
  // expected-error @+1 {{needs signed integer indices of its target's shape}}
  tile.gather %a by %a times 1 to %a on 2 : !flat, !flat, !flat
}
