#include "core/import/Converters.h"

namespace tenon::importer {

const Converter *findConverter(llvm::StringRef op) {
  static const Converters converters = [] {
    Converters all;
    addActivations(all);
    addAttention(all);
    addCasts(all);
    addContainers(all);
    addControlFlow(all);
    addDeterminant(all);
    addEinsum(all);
    addElementwise(all);
    addGenerators(all);
    addIndexing(all);
    addLoops(all);
    addMatrixProducts(all);
    addMicrosoftFusions(all);
    addNormalizations(all);
    addPools(all);
    addQuantization(all);
    addQuantizedLayers(all);
    addRecurrentLayers(all);
    addReductions(all);
    addRegions(all);
    addResize(all);
    addSampling(all);
    addSelections(all);
    addSequential(all);
    addShapes(all);
    addSignals(all);
    addSoftmax(all);
    addTransposedWindows(all);
    addTrigonometry(all);
    addWindows(all);
    return all;
  }();
  auto found = converters.find(op);
  return found != converters.end() ? &found->second : nullptr;
}

} // namespace tenon::importer
