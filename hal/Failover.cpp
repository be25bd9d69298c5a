#include "hal/Failover.h"

namespace tenon::hal {

bool dropCulprit(CompileRequest &request, const Error &error, const Warn &warn) {
  const auto isCulprit = [&](const Target &target) {
    return target.plugin->name() == error.culprit;
  };
  if (std::ranges::none_of(request.targets, isCulprit) ||
      std::ranges::all_of(request.targets, isCulprit) ||
      std::ranges::any_of(request.pins, isCulprit, &Pin::target))
    return false;
  std::erase_if(request.targets, isCulprit);
  if (request.fallback && isCulprit(*request.fallback))
    request.fallback.reset();
  warn(fmt::format("going on without '{}': {}", error.culprit, error.message));
  return true;
}

Result<Compilation> compileOrDrop(const Compiler &compiler, CompileRequest &request,
                                  const Warn &warn) {
  Result<Compilation> compilation = compiler.compile(request);
  while (!compilation && dropCulprit(request, compilation.error(), warn))
    compilation = compiler.compile(request);
  if (compilation)
    std::ranges::for_each(compilation->warnings, warn);
  return compilation;
}

} // namespace tenon::hal
