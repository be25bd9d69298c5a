// RUN: %{exits} 1 tenon-opt --target=npu --tenon-legalize --split-input-file %s | FileCheck %s

module {
  // CHECK: error: {{.*}}: the NPU's only types are fp32, fp16, bf16, int64, int32, int16, int8, uint8, bool
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<4xf64, [1], 0>) {
      tile.copy %a to %a on 2
        : !tile.view<4xf64, [1], 0>, !tile.view<4xf64, [1], 0>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: an instruction has at most 5 dimensions
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<2x2x2x2x2x2xf32, [32, 16, 8, 4, 2, 1], 0>) {
      tile.copy %a to %a on 2
        : !tile.view<2x2x2x2x2x2xf32, [32, 16, 8, 4, 2, 1], 0>, !tile.view<2x2x2x2x2x2xf32, [32, 16, 8, 4, 2, 1], 0>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: an operand has at most 67108864 elements
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<67108865xi8, [1], 0>) {
      tile.copy %a to %a on 2
        : !tile.view<67108865xi8, [1], 0>, !tile.view<67108865xi8, [1], 0>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: a stride must fit in 32 bits
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<2xi8, [2147483648], 0>) {
      tile.copy %a to %a on 2
        : !tile.view<2xi8, [2147483648], 0>, !tile.view<2xi8, [2147483648], 0>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: the matrix engine cannot multiply int32 by int32 into int32
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<1x1xi32, [1, 1], 2>) {
      tile.contract %a, %a to %a accumulate false on 0
        : !tile.view<1x1xi32, [1, 1], 2>, !tile.view<1x1xi32, [1, 1], 2>, !tile.view<1x1xi32, [1, 1], 2>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: the vector engine has no exp of int32
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<4xi32, [1], 5>) {
      tile.map "exp" %a to %a on 1 : !tile.view<4xi32, [1], 5> to !tile.view<4xi32, [1], 5>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: the vector engine has no add of bool
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<4xi1, [1], 5>, %b: !tile.view<1xi1, [1], 5>) {
      tile.reduce "sum" %a to %b on 1 : !tile.view<4xi1, [1], 5> to !tile.view<1xi1, [1], 5>
    }
  }
}

// -----

module {
  // CHECK: error: {{.*}}: no rule for tile.map "sin" on f32
  module @kernel attributes {exec.device = 0} {
    tile.kernel(%a: !tile.view<4xf32, [1], 5>) {
      tile.map "sin" %a to %a on 1 : !tile.view<4xf32, [1], 5> to !tile.view<4xf32, [1], 5>
    }
  }
}
