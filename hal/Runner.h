// Runs a model on inputs of any shapes, compiling it as seldom as it can.
#pragma once

#include "hal/Compiler.h"
#include "hal/Executor.h"
#include "hal/ShapePolicy.h"

#include <list>
#include <utility>

namespace tenon::hal {

/// Whether every one of `targets` can compile a bounded dimension.
bool takeBoundedShapes(std::span<const Target> targets);

/// Compiles for the shapes that its `ShapePolicy` chooses or, unless the request's targets take
/// bounded shapes, for each set of shapes by itself. It keeps the programs that were used last.
/// One thread at a time may use a runner.
class Runner {
public:
  /// `inputs` are the model's, and may have been given sizes or ranges; those of `request` are
  /// ignored. The compiler must outlive the runner.
  Runner(const Compiler &compiler, CompileRequest request, std::vector<DeclaredTensor> inputs,
         Registry registry, const sdk::DeviceOptions &options = {});

  /// Makes sure that there is a program for `inputs`, which `run` otherwise does.
  Result<> prepare(std::span<const Tensor> inputs);

  /// As `Executor::run`. It allocates nothing while calls keep to one program.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

  /// The program of the last call, which must have succeeded.
  const Program &program() const { return variants_.front().program; }
  size_t compilations() const { return compilations_; }
  /// Returns, and forgets, the compiler's warnings and the bounds that had to be given up.
  std::vector<std::string> takeWarnings() { return std::exchange(warnings_, {}); }

private:
  struct Variant {
    Program program;
    /// Whether it has bounds that nobody asked for, and so must not be what makes a call fail.
    bool isGuess = false;
    std::optional<Executor> executor;
  };

  /// These leave the variant at the front.
  bool select(std::span<const Tensor> inputs, bool mayBeGuess);
  Result<> compile(ShapePolicy::Bindings bindings, bool isGuess);
  Result<> specialize(std::span<const Tensor> inputs, const Error &cause);

  Result<> runFront(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

  const Compiler *compiler_;
  CompileRequest request_;
  ShapePolicy policy_;
  Registry registry_;
  sdk::DeviceOptions options_;
  /// The most recently used first.
  std::list<Variant> variants_;
  size_t compilations_ = 0;
  std::vector<std::string> warnings_;
};

} // namespace tenon::hal
