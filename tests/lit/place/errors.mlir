// RUN: tenon-opt %s --target=cpu --tenon-place --split-input-file --verify-diagnostics

// expected-error @+1 {{the model needs a function @main with one block}}
module {}

// -----

// expected-error @+1 {{only static or bounded tensors can be compiled}}
func.func @main(%x: tensor<?xf32>) {
  return
}

// -----

func.func @main() -> tensor<2xf32> {
  // expected-error @+1 {{is not in the tn dialect}}
  %0 = arith.constant dense<1.0> : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

!t = tensor<8xf32, affine_map<()[s0] -> (s0)>>
func.func @main(%x: !t, %n: tensor<i64> {tn.least = 1}) {
  // expected-error @+1 {{needs symbol 0, which is not bound before it}}
  %0 = tn.map "neg" %x : (!t) -> !t
  return
}

// -----

func.func @main(%n: tensor<i64>) {
  tn.bind %n as 0
  // expected-error @+1 {{binds symbol 0 again}}
  tn.bind %n as 0
  return
}

// -----

!t = tensor<8xf32, affine_map<()[s0] -> (s0)>>
// expected-error @+1 {{a bounded dimension of an input must be one symbol, whose value is an argument}}
func.func @main(%x: !t) {
  return
}

// -----

!t = tensor<8xf32, affine_map<()[s0] -> (s0)>>
// expected-error @+1 {{the inputs must be followed only by sizes}}
func.func @main(%x: !t, %n: tensor<i32> {tn.least = 1}) {
  return
}

// -----

!t = tensor<8xf32, affine_map<()[s0] -> (s0)>>
// expected-error @+1 {{a size must be that of an input, with tn.least between 0 and its bound}}
func.func @main(%x: !t, %n: tensor<i64> {tn.least = 9}) {
  return
}

// -----

!t = tensor<8xf32, affine_map<()[s0] -> (s0)>>
// expected-error @+1 {{the outputs must be followed by a tensor<i64> for each of their bounded dimensions}}
func.func @main(%x: !t, %n: tensor<i64> {tn.least = 1}) -> !t {
  return %x : !t
}
