// RUN: tenon-opt %s --target=cpu --tenon-fuse --split-input-file --verify-diagnostics

!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{has not been placed on a device}}
  %0 = tn.map "neg" %x : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{is on device 3, but the number of targets is 1}}
  %0 = tn.map "neg" %x {exec.device = 3} : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  // expected-error @+1 {{was neither claimed nor opened}}
  %0 = tn.composite "same"(%x) {} : (!t) -> !t {
  ^body(%y: !t):
    tn.yield %y : !t
  }
  return %0 : !t
}
