// Fifty Jacobi steps: each inner point becomes the mean of its four neighbours.
!grid = tensor<34x50xf32>
!inner = tensor<32x48xf32>

func.func @main(%start: !grid) -> !grid {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 50 : index
  %quarter = arith.constant 0.25 : f32
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%grid = %start) -> !grid {
    %up = tensor.extract_slice %grid[0, 1] [32, 48] [1, 1] : !grid to !inner
    %down = tensor.extract_slice %grid[2, 1] [32, 48] [1, 1] : !grid to !inner
    %left = tensor.extract_slice %grid[1, 0] [32, 48] [1, 1] : !grid to !inner
    %right = tensor.extract_slice %grid[1, 2] [32, 48] [1, 1] : !grid to !inner
    %empty = tensor.empty() : !inner
    %means = linalg.map ins(%up, %down, %left, %right : !inner, !inner, !inner, !inner)
                        outs(%empty : !inner)
      (%a: f32, %b: f32, %c: f32, %d: f32, %unused: f32) {
        %vertical = arith.addf %a, %b : f32
        %horizontal = arith.addf %c, %d : f32
        %sum = arith.addf %vertical, %horizontal : f32
        %mean = arith.mulf %sum, %quarter : f32
        linalg.yield %mean : f32
      }
    %next = tensor.insert_slice %means into %grid[1, 1] [32, 48] [1, 1] : !inner into !grid
    scf.yield %next : !grid
  }
  return %end : !grid
}
