#include "Host.h"

#include <sched.h>
#include <thread>

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace tenon::cpu {
namespace {

struct Feature {
  std::string_view name;
  bool isPresent;
};

#if defined(__x86_64__)

constexpr std::string_view kTriple = kX86Triple;

// The builtin takes only a literal. It also checks that the system saves the wider registers.
#define TENON_FEATURE(name) Feature{name, __builtin_cpu_supports(name) != 0}

std::vector<Feature> detectFeatures() {
  return {
      TENON_FEATURE("sse2"),     TENON_FEATURE("sse3"),     TENON_FEATURE("ssse3"),
      TENON_FEATURE("sse4.1"),   TENON_FEATURE("sse4.2"),   TENON_FEATURE("popcnt"),
      TENON_FEATURE("avx"),      TENON_FEATURE("avx2"),     TENON_FEATURE("fma"),
      TENON_FEATURE("f16c"),     TENON_FEATURE("bmi"),      TENON_FEATURE("bmi2"),
      TENON_FEATURE("avx512f"),  TENON_FEATURE("avx512cd"), TENON_FEATURE("avx512dq"),
      TENON_FEATURE("avx512bw"), TENON_FEATURE("avx512vl"), TENON_FEATURE("avx512vnni"),
  };
}

#elif defined(__aarch64__)

constexpr std::string_view kTriple = kArmTriple;

std::vector<Feature> detectFeatures() {
  const auto has = [](unsigned long bit) { return (getauxval(AT_HWCAP) & bit) != 0; };
  return {{"neon", has(HWCAP_ASIMD)},
          {"fullfp16", has(HWCAP_ASIMDHP)},
          {"dotprod", has(HWCAP_ASIMDDP)}};
}

#else
#error "The cpu plugin supports x86-64 and AArch64"
#endif

} // namespace

std::string_view hostTriple() {
  return kTriple;
}

std::vector<std::string_view> hostFeatures() {
  std::vector<std::string_view> names;
  for (const Feature &feature : detectFeatures())
    if (feature.isPresent)
      names.push_back(feature.name);
  return names;
}

uint32_t hostCores() {
  cpu_set_t mask;
  // This fails only on a machine with more cores than the mask has bits.
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0)
    return std::thread::hardware_concurrency();
  return CPU_COUNT(&mask);
}

} // namespace tenon::cpu
