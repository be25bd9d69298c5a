// Resize and Upsample. Each axis is resampled alone, by indices and weights computed here.
#include "core/import/Converters.h"

#include <cmath>

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

/// The most entries in the table of one axis.
constexpr int64_t kMostTaps = 1 << 24;

/// How values are made from their neighbours. The names are ONNX's.
struct Method {
  StringRef mode;
  StringRef coordinates = "asymmetric";
  /// Empty before opset 11, which rounds down to enlarge and up to shrink.
  StringRef rounding = "";
  double cubicCoefficient = -0.75;
  bool excludesOutside = false;
  bool antialiases = false;
  double extrapolation = 0;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

struct Axis {
  int64_t inputSize;
  int64_t outputSize = inputSize;
  /// The scale is `stretch / shrink`, kept apart so that whole coordinates come out whole.
  double stretch = 1;
  double shrink = 1;
  /// The region of interest, as fractions of the input.
  double start = 0;
  double end = 1;

  double scale() const { return stretch / shrink; }
  /// The output's size before it was made whole.
  double exactSize() const { return inputSize * stretch / shrink; }
  bool isUnchanged() const {
    return outputSize == inputSize && stretch == shrink && start == 0 && end == 1;
  }

  /// A scale that was given as a float divides as one: 3 / 0.6 is 5, and not just below.
  double unscale(double position) const {
    return shrink == 1 ? static_cast<float>(position / stretch) : position * shrink / stretch;
  }

  /// Where the output's element `index` lies in the input.
  double source(StringRef coordinates, int64_t index) const {
    double last = inputSize - 1;
    if (coordinates == "asymmetric")
      return unscale(index);
    if (coordinates == "align_corners")
      return index == 0 ? 0 : index * last / (exactSize() - 1);
    if (coordinates == "tf_crop_and_resize")
      return outputSize == 1 ? (start + end) * last / 2
                             : start * last + index * (end - start) * last / (outputSize - 1);
    if (coordinates == "tf_half_pixel_for_nn")
      return unscale(index + 0.5);
    if (coordinates == "pytorch_half_pixel" && outputSize == 1)
      return 0;
    double centered = unscale(index + 0.5) - 0.5;
    if (coordinates == "half_pixel_symmetric")
      return centered + inputSize * (1 - outputSize / exactSize()) / 2;
    return centered;
  }

  int64_t clamp(double position) const { return std::clamp(position, 0.0, inputSize - 1.0); }
};

using Axes = SmallVector<Axis>;

double nearest(StringRef rounding, const Axis &axis, double position) {
  if (rounding == "round_prefer_floor")
    return std::ceil(position - 0.5);
  if (rounding == "round_prefer_ceil")
    return std::floor(position + 0.5);
  bool roundsUp = rounding.empty() ? axis.scale() < 1 : rounding == "ceil";
  return roundsUp ? std::ceil(position) : std::floor(position);
}

Value pickNearest(Builder &b, Value x, int64_t dimension, const Axis &axis, const Method &method) {
  auto indices = llvm::map_to_vector(llvm::seq(axis.outputSize), [&](int64_t index) {
    return axis.clamp(nearest(method.rounding, axis, axis.source(method.coordinates, index)));
  });
  int64_t repeats = axis.outputSize / axis.inputSize;
  auto isRepeat = [&](int64_t index) { return indices[index] == index / repeats; };
  if (repeats == 0 || axis.outputSize % axis.inputSize != 0 ||
      !llvm::all_of(llvm::seq(axis.outputSize), isRepeat))
    return b.gather(x, b.integers(indices), dimension);

  // The common case needs no gather, which not every target has.
  Shape repeated = shapeOf(x);
  repeated.insert(repeated.begin() + dimension + 1, repeats);
  Shape shape = shapeOf(x);
  shape[dimension] = axis.outputSize;
  return b.reshape(b.spread(x, repeated, tn::otherAxes(rankOf(x) + 1, dimension + 1)), shape);
}

/// The triangle of linear interpolation, or Keys's cubic.
double filterWeight(const Method &method, double distance) {
  if (method.mode == "linear")
    return std::max(1 - distance, 0.0);
  double a = method.cubicCoefficient;
  if (distance <= 1)
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// By how much antialiasing widens the filter.
double filterWidening(const Method &method, const Axis &axis) {
  return method.antialiases ? std::max(1 / axis.scale(), 1.0) : 1;
}

/// How many elements on each side of a position can have a weight.
double filterRadius(const Method &method, const Axis &axis) {
  return std::ceil((method.mode == "cubic" ? 2 : 1) * filterWidening(method, axis));
}

Value interpolate(Builder &b, Value x, int64_t dimension, const Axis &axis, const Method &method) {
  int64_t radius = filterRadius(method, axis);
  Sizes tableShape = {2 * radius, axis.outputSize};
  Sizes indices(product(tableShape));
  SmallVector<double> weights(indices.size());
  for (int64_t index : llvm::seq(axis.outputSize)) {
    double center = axis.source(method.coordinates, index);
    double total = 0;
    for (int64_t tap : llvm::seq(2 * radius)) {
      double position = std::floor(center) + 1 - radius + tap;
      int64_t entry = tap * axis.outputSize + index;
      indices[entry] = axis.clamp(position);
      if (!method.excludesOutside || indices[entry] == position)
        weights[entry] =
            filterWeight(method, std::abs(position - center) / filterWidening(method, axis));
      total += weights[entry];
    }
    for (int64_t tap : llvm::seq(2 * radius))
      weights[tap * axis.outputSize + index] /= total == 0 ? 1 : total;
  }
  Value taps = b.gather(x, b.reshape(b.integers(indices), tableShape), dimension);
  Value factors = b.spread(b.reshape(b.reals(elementTypeOf(x), weights), tableShape), shapeOf(taps),
                           {dimension, dimension + 1});
  return b.reduce(tn::ReduceKind::Sum, b.map(Mul, {taps, factors}), dimension);
}

/// Replaces the elements of `y` that lie outside the input.
Value extrapolate(Builder &b, Value y, int64_t dimension, const Axis &axis, const Method &method) {
  auto isOutside = llvm::map_to_vector(llvm::seq(axis.outputSize), [&](int64_t index) -> int64_t {
    double position = axis.source(method.coordinates, index);
    return position < 0 || position > axis.inputSize - 1;
  });
  if (!llvm::is_contained(isOutside, 1))
    return y;
  Value mask = b.spread(b.cast(b.integers(isOutside), b.ops().getI1Type()), shapeOf(y), dimension);
  return b.map(Select, {mask, method.extrapolation, y});
}

Value resample(Builder &b, Value input, ArrayRef<Axis> axes, const Method &method) {
  bool isNearest = method.mode == "nearest";
  bool rounds = !isNearest && !isFloat(input);
  Value x = isNearest ? input : rounds ? b.cast(input, b.ops().getF64Type()) : b.widen(input);
  for (auto [dimension, axis] : llvm::enumerate(axes))
    if (!axis.isUnchanged() && !b.hasFailed())
      x = (isNearest ? pickNearest : interpolate)(b, x, dimension, axis, method);
  for (auto [dimension, axis] : llvm::enumerate(axes))
    if (method.crops())
      x = extrapolate(b, x, dimension, axis, method);
  return b.cast(rounds ? b.map(Round, {x}) : x, elementTypeOf(input));
}

Outputs resize(Builder &b, Value x, ArrayRef<Axis> axes, const Method &method) {
  Shape shape = shapeOf(x);
  for (auto [size, axis] : llvm::zip_equal(shape, axes)) {
    if (!axis.isUnchanged()) {
      b.fixed(size);
      size = axis.outputSize;
    }
  }
  if (llvm::is_contained(shape, 0))
    return b.broadcastTo(b.scalar(elementTypeOf(x), 0), shape);
  for (auto [dimension, axis] : llvm::enumerate(axes))
    if (!axis.isUnchanged() &&
        (axis.inputSize == 0 || 2 * filterRadius(method, axis) * axis.outputSize > kMostTaps))
      return b.refuse("cannot resize axis {0} from {1} to {2} elements", dimension, axis.inputSize,
                      axis.outputSize);

  OpBuilder &ops = b.ops();
  auto perAxis = [&](auto member) {
    return ops.getDenseF64ArrayAttr(
        llvm::map_to_vector(axes, [&](const Axis &axis) { return std::invoke(member, axis); }));
  };
  return b.composite("resize", x,
                     {{"mode", ops.getStringAttr(method.mode)},
                      {"coordinates", ops.getStringAttr(method.coordinates)},
                      {"rounding", ops.getStringAttr(method.rounding)},
                      {"cubic_coefficient", ops.getF64FloatAttr(method.cubicCoefficient)},
                      {"exclude_outside", ops.getBoolAttr(method.excludesOutside)},
                      {"antialias", ops.getBoolAttr(method.antialiases)},
                      {"extrapolation", ops.getF64FloatAttr(method.extrapolation)},
                      {"scales", perAxis(&Axis::scale)},
                      {"starts", perAxis(&Axis::start)},
                      {"ends", perAxis(&Axis::end)}},
                     [&](ValueRange inputs) { return resample(b, inputs[0], axes, method); });
}

Axes unchangedAxes(Value x) {
  return llvm::map_to_vector(shapeOf(x).bounds(), [](int64_t size) { return Axis{size}; });
}

/// Empty if the input is omitted, for which older opsets have an empty tensor.
SmallVector<double> realInput(Node &node, size_t index) {
  Value value = node.input(index);
  if (!value || shapeOf(value).elementCount() == 0)
    return {};
  std::optional<HostTensor> tensor = node.evaluate(value);
  return tensor ? tensor->values<double>() : SmallVector<double>();
}

LogicalResult applyScales(Builder &b, Axes &axes, ArrayRef<int64_t> chosen,
                          ArrayRef<double> scales) {
  auto isInRange = [](double scale) { return scale > 0 && scale <= kMostTaps / 2.0; };
  if (scales.size() != chosen.size() || !llvm::all_of(scales, isInRange))
    return b.refuse("the scales [{0}] must be {1} positive numbers of at most 2^23",
                    llvm::iterator_range(scales), chosen.size());
  for (auto [dimension, scale] : llvm::zip_equal(chosen, scales)) {
    Axis &axis = axes[dimension];
    axis.stretch = scale;
    // In float, as in ONNX's shape inference, 10 * 0.7 is 7.
    if (scale != 1)
      axis.outputSize = std::min(static_cast<float>(axis.exactSize()), 0x1p62F);
  }
  return success();
}

LogicalResult applySizes(Builder &b, Axes &axes, ArrayRef<int64_t> chosen, ArrayRef<int64_t> sizes,
                         StringRef policy) {
  if (sizes.size() != chosen.size() || !isReasonable(sizes))
    return b.refuse("the sizes [{0}] do not fit {1} axes", llvm::iterator_range(sizes),
                    chosen.size());
  Axes wanted;
  for (auto [dimension, size] : llvm::zip_equal(chosen, sizes)) {
    Axis &axis = axes[dimension];
    axis.outputSize = size;
    axis.stretch = size;
    axis.shrink = std::max<int64_t>(axis.inputSize, 1);
    wanted.push_back(axis);
  }
  if (policy == "stretch")
    return success();

  auto [least, most] = std::ranges::minmax(wanted, {}, &Axis::scale);
  const Axis &leader = policy == "not_larger" ? least : most;
  for (int64_t dimension : chosen) {
    Axis &axis = axes[dimension];
    axis.stretch = leader.stretch;
    axis.shrink = leader.shrink;
    axis.outputSize = std::min(std::round(axis.exactSize()), 0x1p62);
  }
  return success();
}

LogicalResult applyRegion(Builder &b, Axes &axes, ArrayRef<int64_t> chosen, ArrayRef<double> roi) {
  if (roi.size() != 2 * chosen.size() ||
      !llvm::all_of(roi, [](double bound) { return std::isfinite(static_cast<float>(bound)); }))
    return b.refuse("the region [{0}] needs a start and an end for each of {1} axes",
                    llvm::iterator_range(roi), chosen.size());
  for (auto [index, dimension] : llvm::enumerate(chosen)) {
    axes[dimension].start = roi[index];
    axes[dimension].end = roi[chosen.size() + index];
  }
  return success();
}

Method readMethod(Node &node) {
  Method method;
  method.mode = node.choice("mode", {"nearest", "linear", "cubic"});
  method.coordinates =
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  method.rounding =
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  method.cubicCoefficient = node.real("cubic_coeff_a").value_or(method.cubicCoefficient);
  method.excludesOutside = node.flag("exclude_outside");
  method.antialiases = node.flag("antialias") && method.mode != "nearest";
  method.extrapolation = node.real("extrapolation_value").value_or(0);
  return method;
}

/// Also Resize in opset 10.
Outputs convertUpsample(Node &node, Builder &b) {
  Value x = node.input(0);
  Method method{node.choice("mode", {"nearest", "linear"})};
  SmallVector<double> scales =
      node.opset() < 9
          ? llvm::to_vector_of<double>(node.reals("scales").value_or(SmallVector<float>()))
          : realInput(node, 1);
  Axes axes = unchangedAxes(x);
  if (failed(applyScales(b, axes, axisRange(0, rankOf(x)), scales)))
    return failure();
  return resize(b, x, axes, method);
}

Outputs convertResize(Node &node, Builder &b) {
  if (node.opset() < 11)
    return convertUpsample(node, b);
  Value x = node.input(0);
  Method method = readMethod(node);
  StringRef policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  FailureOr<Sizes> chosen =
      node.axes(node.integers("axes").value_or(axisRange(0, rankOf(x))), rankOf(x));
  SmallVector<double> scales = realInput(node, 2);
  Shape wanted = node.extentInput(3).value_or(Shape());
  if (b.hasFailed())
    return failure();
  // A bounded axis can only stay as it is.
  for (auto [dimension, size] : llvm::zip(*chosen, wanted))
    if (size != shapeOf(x)[dimension])
      b.fixed({size, shapeOf(x)[dimension]});
  Sizes sizes = wanted.bounds();
  if (scales.empty() == sizes.empty())
    return b.refuse("exactly one of the scales and the sizes must be given");
  // The specification scales the region, but ONNX's own shape inference scales the whole input.
  if (method.crops() && sizes.empty())
    return b.refuse("'tf_crop_and_resize' is supported only with sizes, and not with scales");

  Axes axes = unchangedAxes(x);
  if (failed(sizes.empty() ? applyScales(b, axes, *chosen, scales)
                           : applySizes(b, axes, *chosen, sizes, policy)))
    return failure();
  // Only cropping has a use for the region.
  node.input(1);
  if (method.crops() && failed(applyRegion(b, axes, *chosen, realInput(node, 1))))
    return failure();
  return resize(b, x, axes, method);
}

} // namespace

void addResize(Converters &converters) {
  converters["Resize"] = {1, convertResize};
  converters["Upsample"] = {1, convertUpsample};
}

} // namespace tenon::importer
