// The cache that drivers get, in the folder `drivers` of the cache folder.
#pragma once

#include <tenon/abi/driver.h>

namespace tenon::hal {

/// Processes may share it. A damaged entry is missing, and the entries that were used longest ago
/// go when it is over its capacity. Null if there is no cache folder.
const TenonCache *driverCache();

} // namespace tenon::hal
