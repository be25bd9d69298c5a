#include <tenon/sim/Simulator.h>

#include "sim/Launch.h"

namespace tenon::sim {

Counters simulate(const Program &program, std::span<const Binding> bindings) {
  Launch launch = issue(program, bindings);
  Counters counters = schedule(launch);
  execute(launch);
  return counters;
}

} // namespace tenon::sim
