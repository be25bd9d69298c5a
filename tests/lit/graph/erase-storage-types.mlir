// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tn-erase-storage-types | FileCheck %s

// CHECK:      @main(%[[X:.*]]: tensor<2xui8> {tn.stored = f8E5M2}) -> (tensor<3xui8>, tensor<2xui8> {tn.stored = i4})
// CHECK-NEXT:   %[[PADDED:.*]] = tn.pad %[[X]] {{.*}} value = 60 : ui8
// CHECK-NEXT:   %[[CODES:.*]] = tn.constant dense<[15, 7]> : tensor<2xui8>
// CHECK-NEXT:   return %[[PADDED]], %[[CODES]]
func.func @main(%x: tensor<2xf8E5M2>) -> (tensor<3xui8>, tensor<2xi4>) {
  %0 = tn.pad %x {low = array<i64: 1>, high = array<i64: 0>, value = 1.0 : f8E5M2}
      : (tensor<2xf8E5M2>) -> tensor<3xf8E5M2>
  %1 = tn.map "bitcast" %0 : (tensor<3xf8E5M2>) -> tensor<3xui8>
  %2 = tn.constant dense<[-1, 7]> : tensor<2xi4>
  return %1, %2 : tensor<3xui8>, tensor<2xi4>
}

// -----

func.func @main(%x: tensor<2xi4>) -> tensor<i4> {
  // expected-error @below {{computes with a type that is only for storage}}
  %0 = tn.reduce "max" %x {axes = array<i64: 0>} : (tensor<2xi4>) -> tensor<i4>
  return %0 : tensor<i4>
}

// -----

func.func @main(%x: tensor<2xf32>) -> tensor<2xi4> {
  // expected-error @below {{"cast" cannot give 'i4'}}
  %0 = tn.map "cast" %x : (tensor<2xf32>) -> tensor<2xi4>
  return %0 : tensor<2xi4>
}

// -----

func.func @main(%x: tensor<2xf32>) -> tensor<2xi16> {
  // expected-error @below {{"bitcast" cannot change the size of an element}}
  %0 = tn.map "bitcast" %x : (tensor<2xf32>) -> tensor<2xi16>
  return %0 : tensor<2xi16>
}
