// RUN: tenon-opt %s --target=cpu --tenon-schedule --split-input-file --verify-diagnostics

!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{is not in a kernel}}
  %0 = tn.map "neg" %x : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{must name a module that has a device}}
  %0 = exec.launch @missing(%x) : (!t) -> !t
  return %0 : !t
}
