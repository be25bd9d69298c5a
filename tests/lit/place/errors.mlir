// RUN: tenon-opt %s --target=cpu --tenon-place --split-input-file --verify-diagnostics

// expected-error @+1 {{the model needs a function @main with one block}}
module {}

// -----

// expected-error @+1 {{only tensors of static shape can be compiled}}
func.func @main(%x: tensor<?xf32, #tn.bounds<8>>) {
  return
}

// -----

func.func @main() -> tensor<2xf32> {
  // expected-error @+1 {{is not in the tn dialect}}
  %0 = arith.constant dense<1.0> : tensor<2xf32>
  return %0 : tensor<2xf32>
}
