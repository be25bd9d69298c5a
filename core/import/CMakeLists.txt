find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

tenon_add_core_library(tenon_import
  SOURCES
    Builder.cpp BuildExtents.cpp BuildViews.cpp ExtentEvaluator.cpp
    Converters.cpp Coordinates.cpp ElementTypes.cpp Importer.cpp Inputs.cpp ModelFile.cpp Node.cpp
    Functions.cpp GraphImporter.cpp NewerFields.cpp Opsets.cpp Origins.cpp Survey.cpp Weights.cpp
    CustomOps.cpp mlir/LoopViews.cpp mlir/MlirFile.cpp mlir/MlirImporter.cpp mlir/Raiser.cpp
    mlir/RaiseArithmetic.cpp mlir/RaiseLinalg.cpp mlir/RaiseTensors.cpp mlir/RaiseTosa.cpp
    Drafts.cpp Form.cpp GuessIterations.cpp Loop.cpp RollLoop.cpp Sequences.cpp
    ops/Containers.cpp ops/ControlFlow.cpp ops/Loops.cpp ops/RecurrentLayers.cpp
    ops/Activations.cpp ops/Elementwise.cpp ops/Generators.cpp ops/Indexing.cpp
    ops/MatrixProducts.cpp ops/Normalizations.cpp ops/Reductions.cpp ops/Shapes.cpp ops/Windows.cpp
    ops/Selections.cpp ops/Sequential.cpp ops/Suppression.cpp
    ops/Attention.cpp
    ops/Casts.cpp ops/Determinant.cpp ops/Regions.cpp ops/Sampler.cpp StorageTypes.cpp
    ops/Einsum.cpp
    ops/Pools.cpp
    ops/Resize.cpp
    ops/Slides.cpp
    ops/Softmax.cpp
    ops/Trigonometry.cpp
    ops/Sampling.cpp
    ops/Signals.cpp
    ops/TransposedWindows.cpp
    ops/MicrosoftFusions.cpp ops/Quantization.cpp ops/QuantizedLayers.cpp
  LIBRARIES onnx_proto tenon_evaluate tenon_graph tenon_hal tenon_target_types)
