// A model may be text in the tn dialect.

// RUN: %{tensor} write %t/x.npy 'np.float32([1, -2, 3])'
// RUN: tenon run %s --input x=%t/x.npy --target cpu | FileCheck %s
// RUN: tenon run %s --input x=%t/x.npy --target npu --no-fallback | FileCheck %s
// CHECK: output square: float32[3] 1 4 9

func.func @main(%x: tensor<3xf32> {tn.name = "x"}) -> (tensor<3xf32> {tn.name = "square"}) {
  %square = tn.map "mul" %x, %x : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %square : tensor<3xf32>
}
