// RUN: tenon-opt %s --target=cpu --tenon-legalize --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// A native plugin's passes run in place of rules.
// CHECK:     llvm.func @kernel(%{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64)
// CHECK-NOT: exp
// CHECK:     llvm.intr.fmuladd
// CHECK-NOT: exp
// CHECK:     llvm.store {{.*}} : vector<4xf32>, !llvm.ptr
module {
  module @kernel attributes {exec.device = 0} {
    func.func @kernel(%buffer: memref<8xf32>, %part: index, %parts: index) {
      %x = vector.load %buffer[%part] : memref<8xf32>, vector<4xf32>
      %y = math.exp %x : vector<4xf32>
      vector.store %y, %buffer[%part] : memref<8xf32>, vector<4xf32>
      return
    }
  }
}

// -----

module {
  // expected-error @below {{plugin 'cpu': its passes failed}}
  module @kernel attributes {exec.device = 0} {
    func.func @kernel(%buffer: memref<8xi32>, %part: index, %parts: index) {
      %x = memref.load %buffer[%part] : memref<8xi32>
      // expected-error @below {{failed to legalize operation 'math.ipowi'}}
      %y = math.ipowi %x, %x : i32
      memref.store %y, %buffer[%part] : memref<8xi32>
      return
    }
  }
}
