// The custom op Swish of the domain com.acme, for matrices of any size: x / (1 + exp(-beta x)).
func.func @com.acme.Swish(%x: tensor<?x?xf32>, %beta: f32 {tn.attribute = "beta"})
    -> tensor<?x?xf32> {
  %one = arith.constant 1.0 : f32
  %y = linalg.map ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>)
    (%element: f32, %unused: f32) {
      %scaled = arith.mulf %element, %beta : f32
      %negated = arith.negf %scaled : f32
      %power = math.exp %negated : f32
      %divisor = arith.addf %power, %one : f32
      %result = arith.divf %element, %divisor : f32
      linalg.yield %result : f32
    }
  return %y : tensor<?x?xf32>
}
