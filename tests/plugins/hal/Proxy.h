// A plugin whose tables come from the test that links it, so that one library can have any fault.
#pragma once

#include <tenon/abi/plugin.h>

/// With null tables, the plugin fails to start.
void setProxiedPlugin(const TenonPlugin *tables);
