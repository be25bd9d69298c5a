// A product whose right factor is stored transposed, as the weights of a dense layer are.
func.func @main(%x: tensor<5x19xf32>, %w: tensor<7x19xf32>) -> tensor<5x7xf32> {
  %y = tn.contract %x, %w {lhs_batch = array<i64>, rhs_batch = array<i64>,
                           lhs_contracting = array<i64: 1>, rhs_contracting = array<i64: 1>}
      : (tensor<5x19xf32>, tensor<7x19xf32>) -> tensor<5x7xf32>
  return %y : tensor<5x7xf32>
}
