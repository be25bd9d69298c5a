// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @unbounded(%x: tensor<?xf32>) {
  // expected-error @below {{must be static or bounded tensor}}
  %0 = tn.reshape %x : (tensor<?xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @unknown_kind(%x: tensor<4xf32>) {
  // expected-error @below {{the name of an elementwise operation}}
  %0 = tn.map "cube" %x : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @arity(%x: tensor<4xf32>) {
  // expected-error @below {{"add" takes 2 operands}}
  %0 = tn.map "add" %x : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @integer_exp(%x: tensor<4xi32>) {
  // expected-error @below {{"exp" is not defined on}}
  %0 = tn.map "exp" %x : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @implicit_broadcast(%x: tensor<1xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{needs operands of types}}
  %0 = tn.map "add" %x, %y : (tensor<1xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @comparison(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{needs the result type}}
  %0 = tn.map "eq" %x, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @broadcast_rank(%x: tensor<4xf32>) {
  // expected-error @below {{one entry for each input dimension}}
  %0 = tn.broadcast %x {dimensions = array<i64>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @broadcast_order(%x: tensor<2x2xf32>) {
  // expected-error @below {{needs increasing dimensions}}
  %0 = tn.broadcast %x {dimensions = array<i64: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @broadcast_stretch(%x: tensor<2xf32>) {
  // expected-error @below {{can stretch only dimensions of size 1}}
  %0 = tn.broadcast %x {dimensions = array<i64: 0>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @constant_bounded() {
  // expected-error @below {{cannot be bounded}}
  %0 = tn.constant dense<0.0> : tensor<4xf32, affine_map<()[s0] -> (s0)>>
  return
}

// -----

func.func @reshape_count(%x: tensor<4xf32>) {
  // expected-error @below {{cannot change the number of elements}}
  %0 = tn.reshape %x : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

!list = tensor<4xf32, affine_map<()[s0] -> (s0)>>
func.func @pad_bounded(%x: !list) {
  // expected-error @below {{failed to infer}}
  // expected-error @below {{only a static dimension can be padded or joined}}
  %0 = tn.pad %x {low = array<i64: 0>, high = array<i64: 1>, value = 0.0 : f32} : (!list) -> tensor<5xf32>
  return
}

// -----

!list = tensor<4xf32, affine_map<()[s0] -> (s0)>>
func.func @sort_bounded(%x: !list) {
  // expected-error @below {{failed to infer}}
  // expected-error @below {{only a static dimension can be sorted}}
  %0 = tn.sort %x {axis = 0, descending = false} : (!list) -> tensor<4xi64>
  return
}

// -----

!rows = tensor<4xi64, affine_map<()[s0] -> (s0)>>
!matrix = tensor<4x1xf32>
func.func @scatter_bounded(%x: !matrix, %rows: !rows) {
  // expected-error @below {{failed to infer}}
  // expected-error @below {{needs a static number of updates}}
  %0 = tn.scatter %x, %rows, %x : (!matrix, !rows, !matrix) -> !matrix
  return
}

// -----

func.func @loop_condition(%x: tensor<f32>) {
  // expected-error @below {{must first carry}}
  %0 = tn.loop (%x) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%y: tensor<f32>):
    tn.yield %y : tensor<f32>
  }
  return
}

// -----

func.func @loop_types(%c: tensor<i1>) {
  // expected-error @below {{needs a body and results of the types that it carries}}
  %0 = tn.loop (%c) : (tensor<i1>) -> tensor<i1> {
    tn.yield %c : tensor<i1>
  }
  return
}

// -----

func.func @if_yields(%c: tensor<i1>) {
  // expected-error @below {{needs a body that yields its results}}
  %0 = tn.if %c -> tensor<i1> {
    tn.yield %c : tensor<i1>
  } else {
    tn.yield
  }
  return
}

// -----

func.func @reshape_type(%x: tensor<4xf32>) {
  // expected-error @below {{cannot change the element type}}
  %0 = tn.reshape %x : (tensor<4xf32>) -> tensor<4xi32>
  return
}

// -----

func.func @slice_rank(%x: tensor<4xf32>) {
  // expected-error @below {{needs one start, step and size}}
  %0 = tn.slice %x {starts = array<i64>, steps = array<i64: 1>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_step(%x: tensor<4xf32>) {
  // expected-error @below {{cannot step by 0}}
  %0 = tn.slice %x {starts = array<i64: 0>, steps = array<i64: 0>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_outside(%x: tensor<4xf32>) {
  // expected-error @below {{may read outside dimension 0}}
  %0 = tn.slice %x {starts = array<i64: 3>, steps = array<i64: -2>} : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @permutation(%x: tensor<2x2xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{[1, 1] is not a permutation of 2 axes}}
  %0 = tn.transpose %x {permutation = array<i64: 1, 1>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @pad_negative(%x: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{non-negative amounts}}
  %0 = tn.pad %x {low = array<i64: -1>, high = array<i64: 0>, value = 0.0 : f32} : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @pad_value(%x: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{the padding value must be a scalar of type}}
  %0 = tn.pad %x {low = array<i64: 1>, high = array<i64: 0>, value = 0 : i32} : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @pad_overflow(%x: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{size overflows}}
  %0 = tn.pad %x {low = array<i64: 9223372036854775807>, high = array<i64: 0>, value = 0.0 : f32} : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @concat_axis(%x: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{joining needs an input, and one of its axes}}
  %0 = tn.concat %x {axis = 1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @concat_shapes(%x: tensor<1x2xf32>, %y: tensor<1x3xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{cannot join}}
  %0 = tn.concat %x, %y {axis = 0} : (tensor<1x2xf32>, tensor<1x3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @gather_indices(%x: tensor<4xf32>, %y: tensor<2xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{indices must be i32 or i64}}
  %0 = tn.gather %x, %y {axis = 0} : (tensor<4xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @gather_axis(%x: tensor<4xf32>, %y: tensor<2xi64>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{gathering needs an axis of its data}}
  %0 = tn.gather %x, %y {axis = 1} : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @gather_empty(%x: tensor<0xf32>, %y: tensor<2xi64>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{cannot gather from an empty dimension}}
  %0 = tn.gather %x, %y {axis = 0} : (tensor<0xf32>, tensor<2xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_booleans(%x: tensor<4xi1>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{arithmetic is not defined on booleans}}
  %0 = tn.reduce "sum" %x {axes = array<i64: 0>} : (tensor<4xi1>) -> tensor<i1>
  return
}

// -----

func.func @reduce_axes(%x: tensor<2x2xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{reducing needs increasing axes}}
  %0 = tn.reduce "sum" %x {axes = array<i64: 1, 0>} : (tensor<2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @contract_types(%x: tensor<4xf32>, %y: tensor<4xf16>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{different element types}}
  %0 = tn.contract %x, %y {lhs_batch = array<i64>, rhs_batch = array<i64>, lhs_contracting = array<i64: 0>, rhs_contracting = array<i64: 0>} : (tensor<4xf32>, tensor<4xf16>) -> tensor<f32>
  return
}

// -----

func.func @contract_axes(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{contracting needs distinct axes}}
  %0 = tn.contract %x, %y {lhs_batch = array<i64: 0>, rhs_batch = array<i64: 0>, lhs_contracting = array<i64: 0>, rhs_contracting = array<i64: 0>} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @contract_sizes(%x: tensor<4xf32>, %y: tensor<5xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{axes [0] and [0] must have the same sizes}}
  %0 = tn.contract %x, %y {lhs_batch = array<i64>, rhs_batch = array<i64>, lhs_contracting = array<i64: 0>, rhs_contracting = array<i64: 0>} : (tensor<4xf32>, tensor<5xf32>) -> tensor<f32>
  return
}

// -----

func.func @convolve_rank(%x: tensor<1x4x2xf32>, %y: tensor<2x2xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{the filter must be static and of the input's rank}}
  %0 = tn.convolve %x, %y {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x4x2xf32>, tensor<2x2xf32>) -> tensor<1x4x2xf32>
  return
}

// -----

func.func @convolve_groups(%x: tensor<1x4x4xf32>, %y: tensor<1x1x3xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{does not fit 4 input channels in 3 groups}}
  %0 = tn.convolve %x, %y {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 3} : (tensor<1x4x4xf32>, tensor<1x1x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @window_stride(%x: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{positive sizes, strides and dilations}}
  %0 = tn.window "max" %x {sizes = array<i64: 2>, strides = array<i64: 0>, dilations = array<i64: 1>} : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @window_reach(%x: tensor<4xf32>) {
  // expected-error @below {{failed to infer returned types}}
  // expected-error @below {{does not fit a dimension of size 4}}
  %0 = tn.window "max" %x {sizes = array<i64: 3>, strides = array<i64: 1>, dilations = array<i64: 2>} : (tensor<4xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @iota_type() {
  // expected-error @below {{needs a type of numbers}}
  %0 = tn.iota {axis = 0} : tensor<4xi1>
  return
}

// -----

func.func @iota_axis() {
  // expected-error @below {{needs an axis of its result}}
  %0 = tn.iota {axis = 1} : tensor<4xi64>
  return
}

// -----

func.func @sparse() {
  // expected-error @below {{needs dense elements or a dense resource}}
  %0 = tn.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

func.func @missing_resource() {
  // expected-error @below {{has a resource of 0 bytes}}
  %0 = tn.constant dense_resource<absent> : tensor<4xf32>
  return
}

// -----

func.func @composite_inputs(%x: tensor<4xf32>) {
  // expected-error @below {{needs a body that takes its inputs}}
  %0 = tn.composite "f"(%x) {} : (tensor<4xf32>) -> tensor<4xi32> {
  ^body(%a: tensor<4xi32>):
    tn.yield %a : tensor<4xi32>
  }
  return
}

// -----

func.func @composite_results(%x: tensor<4xf32>) {
  // expected-error @below {{needs a body that yields its results}}
  %0 = tn.composite "f"(%x) {} : (tensor<4xf32>) -> tensor<4xi32> {
  ^body(%a: tensor<4xf32>):
    tn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @scan_axis(%x: tensor<2xf32>) {
  // expected-error @+2 {{scanning needs an axis of its input}}
  // expected-error @+1 {{failed to infer returned types}}
  %0 = tn.scan "sum" %x {axis = 1} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @sort_axis(%x: tensor<2xf32>) {
  // expected-error @+2 {{sorting needs an axis of its input}}
  // expected-error @+1 {{failed to infer returned types}}
  %0 = tn.sort %x {axis = 1, descending = false} : (tensor<2xf32>) -> tensor<2xi64>
  return
}

// -----

func.func @scatter_rank(%x: tensor<2xf32>, %rows: tensor<2xi64>) {
  // expected-error @+2 {{scattering needs a matrix, and a vector of i64 rows}}
  // expected-error @+1 {{failed to infer returned types}}
  %0 = tn.scatter %x, %rows, %x : (tensor<2xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

!t = tensor<2x3xf32>
func.func @scatter_updates(%x: !t, %rows: tensor<1xi64>) {
  // expected-error @+2 {{the updates must be 'tensor<1x3xf32>', not 'tensor<2x3xf32>'}}
  // expected-error @+1 {{failed to infer returned types}}
  %0 = tn.scatter %x, %rows, %x : (!t, tensor<1xi64>, !t) -> !t
  return
}
