// Work on declared tensors, whose dimensions may be fixed, bounded or open.
#pragma once

#include "hal/Program.h"
#include "hal/Signature.h"

namespace tenon::hal {

/// The sizes that a dimension allows: all, if it is open.
SizeRange sizesOf(const Dimension &dimension);

bool allows(const DeclaredTensor &declared, const TensorType &type);

/// "float32[1x1..512]", or "int64[batch=1 x length]" with symbols.
std::string describeType(const DeclaredTensor &tensor);

/// A program's symbols are named s0, s1 and so on.
DeclaredTensor declare(const Program &program, const Program::Input &input);
Signature signatureOf(const Program &program);

/// What to compile for: the range of each bounded dimension, and otherwise the size in `given`.
/// Without that, no dimension may be open.
InputBinding bindingOf(const DeclaredTensor &input, const Tensor *given);

/// What to compile for to serve just this tensor.
InputBinding exactBindingOf(const DeclaredTensor &input, const Tensor &given);

} // namespace tenon::hal
