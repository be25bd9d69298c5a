#include "Proxy.h"

#include <tenon/sdk/Error.h>

namespace {
const TenonPlugin *proxied = nullptr;
} // namespace

void setProxiedPlugin(const TenonPlugin *tables) {
  proxied = tables;
}

extern "C" const TenonPlugin *tenon_plugin_entry(const TenonSink *error) {
  if (!proxied)
    tenon::sdk::write(error, "the licence has expired");
  return proxied;
}
