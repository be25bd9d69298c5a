// RNN, GRU and LSTM. Each direction projects all its inputs in one product, and then loops over
// time.

#include "core/import/Converters.h"
#include "core/import/Loop.h"
#include "core/import/Sequences.h"
#include "core/import/ops/Activations.h"
#include "core/import/ops/Layers.h"
#include "core/target/Types.h"

using namespace mlir;

namespace tenon::importer {
namespace {

using enum tn::MapKind;

enum class Cell : uint8_t { Rnn, Gru, Lstm };
enum Input : uint8_t { X, W, R, Bias, Lengths, InitialHidden, InitialCell, Peepholes };

struct Activation {
  llvm::StringLiteral name;
  Value (*build)(Builder &, Value x, double alpha, double beta);
  /// The defaults of the parameters that it takes.
  std::optional<double> alpha = std::nullopt;
  std::optional<double> beta = std::nullopt;

  Value operator()(Builder &b, Value x) const {
    return build(b, x, alpha.value_or(0), beta.value_or(0));
  }
};

template <Value (*Build)(Builder &, Value)>
Value plain(Builder &b, Value x, double /*alpha*/, double /*beta*/) {
  return Build(b, x);
}

template <Value (*Build)(Builder &, Value, double)>
Value withAlpha(Builder &b, Value x, double alpha, double /*beta*/) {
  return Build(b, x, alpha);
}

Value relu(Builder &b, Value x) {
  return b.map(Max, {x, 0.0});
}

Value hyperbolicTangent(Builder &b, Value x) {
  return b.map(Tanh, {x});
}

Value affine(Builder &b, Value x, double alpha, double beta) {
  return b.map(Add, {b.map(Mul, {x, alpha}), beta});
}

Value scaledTanh(Builder &b, Value x, double alpha, double beta) {
  return b.map(Mul, {b.map(Tanh, {b.map(Mul, {x, beta})}), alpha});
}

constexpr std::array kActivations = {
    Activation{"Affine", affine, 1, 0},
    Activation{"Elu", withAlpha<elu>, 1},
    Activation{"HardSigmoid", hardSigmoid, 0.2, 0.5},
    Activation{"LeakyRelu", withAlpha<leakyRelu>, 0.01},
    Activation{"Relu", plain<relu>},
    Activation{"ScaledTanh", scaledTanh, 1, 1},
    Activation{"Sigmoid", plain<logistic>},
    Activation{"Softplus", plain<softplus>},
    Activation{"Softsign", plain<softsign>},
    Activation{"Tanh", plain<hyperbolicTangent>},
    Activation{"ThresholdedRelu", withAlpha<thresholdedRelu>, 1},
};

/// The activations of all directions. Those that have parameters take them from the lists in turn.
FailureOr<SmallVector<Activation>> readActivations(Node &node, Builder &b,
                                                   ArrayRef<StringRef> defaults, size_t count) {
  SmallVector<StringRef> names(defaults);
  llvm::append_range(names, defaults);
  names = node.texts("activations").value_or(names);
  // The schema's own default is for two directions.
  if (names.size() != count && names.size() != 2 * defaults.size())
    return b.refuse("attribute 'activations' must have {0} entries, but has {1}", count,
                    names.size());

  SmallVector<Activation> activations;
  for (StringRef name : names) {
    const auto *found = llvm::find_if(
        kActivations, [&](const Activation &known) { return name.equals_insensitive(known.name); });
    if (found == kActivations.end())
      return b.refuse(
          "the activation '{0}' is not one of {1}", name,
          llvm::join(llvm::map_range(kActivations, std::mem_fn(&Activation::name)), ", "));
    activations.push_back(*found);
  }
  auto distribute = [&](StringRef attribute, std::optional<double> Activation::*parameter) {
    SmallVector<float> given = node.reals(attribute).value_or(SmallVector<float>());
    const float *next = given.begin();
    for (Activation &activation : activations)
      if (activation.*parameter && next != given.end())
        activation.*parameter = *next++;
  };
  distribute("activation_alpha", &Activation::alpha);
  distribute("activation_beta", &Activation::beta);
  return activations;
}

/// What one direction needs in each step.
struct Direction {
  ArrayRef<Activation> activations;
  /// [time, batch, gates x hidden]: the share of the inputs, with the biases.
  Value projected;
  /// [gates x hidden, hidden].
  Value recurrence;
  /// The bias that a GRU adds before its reset gate, or an LSTM's peepholes; may be null.
  Value inner;
};

class RecurrentLayer {
public:
  RecurrentLayer(Node &node, Builder &b, Cell cell) : node_(node), b_(b), cell_(cell) {}

  Outputs convert();

private:
  LogicalResult readAttributes();
  LogicalResult readInputs();
  Value read(Input index, StringRef name, const Shape &shape);
  Value readState(Input index, StringRef name);

  Direction prepare(int64_t index);
  SmallVector<Value> run(int64_t index);
  SmallVector<Value> step(const Direction &direction, Value x, ArrayRef<Value> state);
  Value stepGru(const Direction &direction, Value x, Value hidden);
  SmallVector<Value> stepLstm(const Direction &direction, Value x, Value hidden, Value cell);

  int64_t gateCount() const { return cell_ == Cell::Lstm ? 4 : cell_ == Cell::Gru ? 3 : 1; }
  /// Takes `count` gates from the last axis of `x`, or from its first.
  Value gates(Value x, int64_t first, int64_t count = 1);
  Value weightsOf(Value recurrence, int64_t first, int64_t count);
  Value times(Value x, Value weights) { return b_.contract(x, weights, {}, {}, rankOf(x) - 1, 1); }
  Value activate(const Activation &activation, Value x);
  Value entryOf(Value tensor, int64_t index);

  Node &node_;
  Builder &b_;
  Cell cell_;

  StringRef direction_;
  int64_t directions_ = 1;
  int64_t hidden_ = 0;
  bool isBatchFirst_ = false;
  bool resetsLast_ = false;
  bool couplesGates_ = false;
  std::optional<double> clip_;
  SmallVector<Activation> activations_;

  Extent time_;
  Extent batch_;
  /// By `Input`, with time before batch, and widened.
  std::array<Value, Peepholes + 1> inputs_;
};

LogicalResult RecurrentLayer::readAttributes() {
  direction_ = node_.choice("direction", {"forward", "reverse", "bidirectional"});
  directions_ = direction_ == "bidirectional" ? 2 : 1;
  isBatchFirst_ = node_.opset() >= 14 && node_.flag("layout");
  resetsLast_ = cell_ == Cell::Gru && node_.flag("linear_before_reset");
  couplesGates_ = cell_ == Cell::Lstm && node_.flag("input_forget");
  clip_ = node_.real("clip");

  SmallVector<StringRef> defaults = {"Tanh"};
  if (cell_ != Cell::Rnn)
    defaults.insert(defaults.begin(), "Sigmoid");
  if (cell_ == Cell::Lstm)
    defaults.push_back("Tanh");
  size_t count = defaults.size() * directions_;
  activations_ = readActivations(node_, b_, defaults, count).value_or(activations_);
  if (b_.hasFailed())
    return failure();
  activations_.truncate(count);
  return success();
}

Value RecurrentLayer::read(Input index, StringRef name, const Shape &shape) {
  Value input = node_.input(index);
  Type type = index == Lengths ? b_.ops().getI32Type() : elementTypeOf(node_.input(X));
  if (input && (elementTypeOf(input) != type || !b_.requireEqual(shapeOf(input), shape)))
    (void)b_.refuse("{0} must be {1}[{2}], but is {3}", name, describe(type), describe(shape),
                    describe(input.getType()));
  return input && !b_.hasFailed() ? b_.widen(b_.conform(input, shape)) : nullptr;
}

Value RecurrentLayer::readState(Input index, StringRef name) {
  Shape shape = {directions_, batch_, hidden_};
  Value given = read(index, name, isBatchFirst_ ? Shape{batch_, directions_, hidden_} : shape);
  return given ? b_.moveAxis(given, isBatchFirst_, 0)
               : b_.broadcastTo(b_.scalar(elementTypeOf(inputs_[X]), 0), shape);
}

LogicalResult RecurrentLayer::readInputs() {
  Value x = node_.input(X);
  if (rankOf(x) != 3 || !isFloat(x) || rankOf(node_.input(R)) != 3)
    return b_.refuse("X and R must be floats of rank 3, but are {0} and {1}", describe(x.getType()),
                     describe(node_.input(R).getType()));
  hidden_ = node_.integer("hidden_size").value_or(b_.fixed(shapeOf(node_.input(R)).back()));
  inputs_[X] = b_.widen(b_.moveAxis(x, isBatchFirst_, 0));
  time_ = shapeOf(inputs_[X])[0];
  batch_ = shapeOf(inputs_[X])[1];

  Extent width = Extent(hidden_) * gateCount();
  inputs_[R] = read(R, "R", {directions_, width, hidden_});
  inputs_[W] = read(W, "W", {directions_, width, shapeOf(x).back()});
  inputs_[Bias] = read(Bias, "B", {directions_, width * 2});
  inputs_[Lengths] = read(Lengths, "sequence_lens", batch_);
  inputs_[InitialHidden] = readState(InitialHidden, "initial_h");
  if (cell_ == Cell::Lstm) {
    inputs_[InitialCell] = readState(InitialCell, "initial_c");
    inputs_[Peepholes] = read(Peepholes, "P", {directions_, Extent(hidden_) * 3});
  }
  return failure(b_.hasFailed());
}

Value RecurrentLayer::gates(Value x, int64_t first, int64_t count) {
  return b_.slice(x, rankOf(x) - 1, first * hidden_, count * hidden_);
}

Value RecurrentLayer::weightsOf(Value recurrence, int64_t first, int64_t count) {
  return b_.slice(recurrence, 0, first * hidden_, count * hidden_);
}

Value RecurrentLayer::activate(const Activation &activation, Value x) {
  return activation(b_, clip_ ? b_.clamp(x, -*clip_, *clip_) : x);
}

/// The part of an input for direction `index`; null if the input is.
Value RecurrentLayer::entryOf(Value tensor, int64_t index) {
  return tensor ? b_.pick(tensor, 0, index) : nullptr;
}

Direction RecurrentLayer::prepare(int64_t index) {
  size_t count = activations_.size() / directions_;
  Direction direction{ArrayRef(activations_).slice(index * count, count),
                      times(inputs_[X], entryOf(inputs_[W], index)), entryOf(inputs_[R], index),
                      entryOf(inputs_[Peepholes], index)};
  Value biases = entryOf(inputs_[Bias], index);
  if (!biases)
    return direction;
  Value recurrent = gates(biases, gateCount(), gateCount());
  if (resetsLast_) {
    direction.inner = gates(recurrent, 2);
    recurrent = b_.pad(gates(recurrent, 0, 2), 0, hidden_, b_.element(elementTypeOf(biases), 0));
  }
  direction.projected =
      addBias(b_, direction.projected, b_.map(Add, {gates(biases, 0, gateCount()), recurrent}));
  return direction;
}

/// The gates are update, reset and candidate.
Value RecurrentLayer::stepGru(const Direction &direction, Value x, Value hidden) {
  Value recurrent = times(hidden, weightsOf(direction.recurrence, 0, resetsLast_ ? 3 : 2));
  auto gate = [&](int64_t index) {
    return activate(direction.activations[0],
                    b_.map(Add, {gates(x, index), gates(recurrent, index)}));
  };
  Value update = gate(0);
  Value reset = gate(1);
  Value past = resetsLast_
                   ? b_.map(Mul, {reset, addBias(b_, gates(recurrent, 2), direction.inner)})
                   : times(b_.map(Mul, {reset, hidden}), weightsOf(direction.recurrence, 2, 1));
  Value candidate = activate(direction.activations[1], b_.map(Add, {gates(x, 2), past}));
  Value renewed = b_.map(Mul, {b_.map(Sub, {1.0, update}), candidate});
  return b_.map(Add, {renewed, b_.map(Mul, {update, hidden})});
}

/// The gates are input, output, forget and candidate.
SmallVector<Value> RecurrentLayer::stepLstm(const Direction &direction, Value x, Value hidden,
                                            Value cell) {
  Value sums = b_.map(Add, {x, times(hidden, direction.recurrence)});
  auto gate = [&](int64_t index, Value seen) {
    Value sum = gates(sums, index);
    if (direction.inner)
      sum = b_.map(Add, {sum, b_.map(Mul, {gates(direction.inner, index), seen})});
    return activate(direction.activations[0], sum);
  };
  Value input = gate(0, cell);
  Value forget = couplesGates_ ? b_.map(Sub, {1.0, input}) : gate(2, cell);
  Value candidate = activate(direction.activations[1], gates(sums, 3));
  cell = b_.map(Add, {b_.map(Mul, {forget, cell}), b_.map(Mul, {input, candidate})});
  return {b_.map(Mul, {gate(1, cell), direction.activations[2](b_, cell)}), cell};
}

SmallVector<Value> RecurrentLayer::step(const Direction &direction, Value x,
                                        ArrayRef<Value> state) {
  if (cell_ == Cell::Lstm)
    return stepLstm(direction, x, state[0], state[1]);
  if (cell_ == Cell::Gru)
    return {stepGru(direction, x, state[0])};
  Value sum = b_.map(Add, {x, times(state[0], direction.recurrence)});
  return {activate(direction.activations[0], sum)};
}

/// Gives the direction's part of each output, of which the first is null if it is not wanted. Steps
/// past an entry's length leave its state alone, so in reverse it starts from its own last input.
SmallVector<Value> RecurrentLayer::run(int64_t index) {
  bool isReversed = index == 1 || direction_ == "reverse";
  Direction direction = prepare(index);
  auto whileBefore = [&](Operand time, Value active, Operand idle) {
    if (!inputs_[Lengths])
      return active;
    Value isActive = b_.map(Lt, {time, b_.cast(inputs_[Lengths], b_.ops().getI64Type())});
    return b_.map(Select, {b_.spread(isActive, shapeOf(active), 0), active, idle});
  };
  auto toTensor = [](const Datum &datum) { return std::get<Value>(datum); };

  auto iterate = [&](Value number, Data state) -> Step {
    Value time = isReversed ? b_.map(Sub, {time_ - 1, number}) : number;
    SmallVector<Value> old = llvm::map_to_vector(llvm::drop_begin(state), toTensor);
    SmallVector<Value> next = step(direction, rowOf(b_, direction.projected, time), old);
    if (node_.wantsOutput(0))
      state[0] = append(b_, std::move(state[0]), whileBefore(time, next[0], 0.0));
    for (auto [datum, active, idle] : llvm::zip_equal(llvm::drop_begin(state), next, old))
      datum = whileBefore(time, active, idle);
    return {std::move(state)};
  };
  Data initial = {Sequence(), entryOf(inputs_[InitialHidden], index)};
  if (cell_ == Cell::Lstm)
    initial.push_back(entryOf(inputs_[InitialCell], index));
  FailureOr<Data> last = buildLoop(node_, b_, {b_.valueOf(time_), nullptr, initial, iterate});
  if (failed(last))
    return {};

  Value y = node_.wantsOutput(0) ? stack(node_, b_, last->front()) : nullptr;
  SmallVector<Value> results = {y && isReversed ? b_.slice(y, 0, time_ - 1, time_, -1) : y};
  for (const Datum &state : llvm::drop_begin(*last))
    results.push_back(whileBefore(0.0, toTensor(state), 0.0));
  return results;
}

Outputs RecurrentLayer::convert() {
  if (failed(readAttributes()) || failed(readInputs()))
    return failure();
  SmallVector<SmallVector<Value>, 2> runs;
  for (int64_t index : llvm::seq(directions_))
    runs.push_back(run(index));
  if (b_.hasFailed())
    return failure();

  SmallVector<Value> outputs(runs.front().size());
  for (auto [index, output] : llvm::enumerate(outputs)) {
    if (!runs.front()[index])
      continue;
    // The axis of the directions comes just before the batch.
    int64_t axis = rankOf(runs.front()[index]) - 2;
    SmallVector<Value> parts;
    for (ArrayRef<Value> results : runs) {
      Shape shape = shapeOf(results[index]);
      parts.push_back(b_.reshape(results[index], shape.first(axis) + 1 + shape.last(2)));
    }
    output = b_.cast(b_.concat(parts, axis), elementTypeOf(node_.input(X)));
    if (isBatchFirst_)
      output = b_.moveAxis(output, axis + 1, 0);
  }
  return outputs;
}

Converter recurrentLayer(Cell cell) {
  return {3, [=](Node &node, Builder &b) { return RecurrentLayer(node, b, cell).convert(); }};
}

} // namespace

void addRecurrentLayers(Converters &converters) {
  converters["GRU"] = recurrentLayer(Cell::Gru);
  converters["LSTM"] = recurrentLayer(Cell::Lstm);
  converters["RNN"] = recurrentLayer(Cell::Rnn);
}

} // namespace tenon::importer
