#pragma once

#include "core/import/ModelFile.h"

namespace tenon::importer {

/// Checks what needs no values: that every op is supported, in each branch and each function that
/// is called, and that calls neither recurse, nest too deep nor expand to too many nodes. It
/// expands nothing, so its time is linear in the size of the file.
mlir::LogicalResult survey(const ModelFile &model, mlir::Location location);

} // namespace tenon::importer
