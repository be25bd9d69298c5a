#include "core/schedule/StepCosts.h"

#include "core/target/Types.h"
#include "core/tn/Types.h"

using namespace mlir;

namespace tenon {
namespace {

using Step = Dataflow::Step;

constexpr unsigned kCacheBits = 9;

TenonCopyWork copyWork(const Dataflow &dataflow, const Step &step) {
  const Dataflow::Buffer &target = dataflow.buffers[step.target];
  const uint64_t bytes = tn::elementBytes(target.element);
  return {.from_memory = dataflow.buffers[step.sources.front()].memory,
          .to_memory = target.memory,
          .bytes = bytes,
          .run_bytes = bytes,
          .engine = step.engine};
}

TenonTileWork tileWork(const Dataflow &dataflow, const Step &step) {
  if (step.kind == Step::Kind::Contract)
    return {.kind = TENON_TILE_CONTRACT,
            .engine = step.engine,
            .type = toElementType(dataflow.buffers[step.sources.front()].element)};

  Type widest = dataflow.buffers[step.target].element;
  for (const unsigned source : step.sources)
    if (tn::elementBytes(dataflow.buffers[source].element) > tn::elementBytes(widest))
      widest = dataflow.buffers[source].element;
  const std::optional<tn::MapKind> kind = tn::symbolizeMapKind(step.operation);
  const bool slow = step.kind == Step::Kind::Gather || (kind && isSlow(*kind));
  return {.kind = TENON_TILE_MAP,
          .engine = step.engine,
          .type = toElementType(widest),
          .simple_operations = slow ? 0U : 1U,
          .slow_operations = slow ? 1U : 0U};
}

} // namespace

StepCosts::StepCosts(const Dataflow &dataflow, const Advisor &advisor)
    : advisor_(advisor), answers_(1U << kCacheBits) {
  for (const Step &step : dataflow.steps) {
    if (advisor.machine().engines[step.engine].kind == TENON_ENGINE_DMA)
      works_.emplace_back(copyWork(dataflow, step));
    else
      works_.emplace_back(tileWork(dataflow, step));
  }
}

template <typename SizedWork>
Duration StepCosts::ask(const Question &question, const SizedWork &work) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  for (const int64_t part : question)
    hash = (hash + part) * kGoldenRatio;
  Answer &answer = answers_[hash >> (64 - kCacheBits)];
  if (answer.question != question)
    answer = {question, advisor_.duration(work)};
  return answer.duration;
}

Duration StepCosts::copy(unsigned step, int64_t elements, int64_t run, int64_t cores) {
  TenonCopyWork work = std::get<Copy>(works_[step]);
  work.bytes *= elements;
  work.run_bytes *= run;
  work.cores = cores;
  return ask({step, elements, run, cores}, work);
}

Duration StepCosts::compute(unsigned step, int64_t m, int64_t n, int64_t k) {
  TenonTileWork work = std::get<TenonTileWork>(works_[step]);
  work.m = m;
  work.n = n;
  work.k = k;
  return ask({step, m, n, k}, work);
}

} // namespace tenon
