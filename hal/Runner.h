// Runs a model on inputs of any shapes, compiling it as seldom as it can.
#pragma once

#include "hal/Compiler.h"
#include "hal/ExecutorPool.h"
#include "hal/ShapePolicy.h"

#include <atomic>

namespace tenon::hal {

/// Compiles for the shapes that its `ShapePolicy` chooses or, unless the request's targets take
/// bounded shapes, for each set of shapes by itself. It keeps the programs that were used last.
/// Thread-safe: while it compiles for one call, others run the programs that it has.
class Runner {
public:
  /// `inputs` are the model's, and may have been given sizes or ranges; those of `request` are
  /// ignored. The compiler must outlive the runner. `warn` gets the compiler's warnings and the
  /// bounds that had to be given up.
  Runner(const Compiler &compiler, CompileRequest request, std::vector<DeclaredTensor> inputs,
         std::shared_ptr<DevicePool> devices, Warn warn);

  /// Makes sure that there is a program for `inputs`, which `run` otherwise does, and returns it.
  Result<std::shared_ptr<const Program>> prepare(std::span<const Tensor> inputs);

  /// As `Executor::run`. It allocates nothing while calls keep to one program.
  Result<> run(std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

  size_t compilations() const { return compilations_; }

private:
  struct Variant {
    Program program;
    /// Whether it has bounds that nobody asked for, and so must not be what makes a call fail.
    bool isGuess = false;
    /// Null until it first runs, and after its device was lost.
    std::shared_ptr<ExecutorPool> executors;
  };
  using Shared = std::shared_ptr<Variant>;
  using FileTimes = std::vector<std::pair<std::filesystem::path, std::filesystem::file_time_type>>;

  Warn deferWarning();
  /// Returns whether it could give up a device that failed, and the programs that may need it.
  bool drop(const Error &cause);

  Shared find(std::span<const Tensor> inputs, bool mayBeGuess);
  /// With a `cause`, which is why a guess failed, the variant is no guess.
  Result<Shared> obtain(std::span<const Tensor> inputs, const Error *cause = nullptr);
  Result<> run(Variant &variant, std::span<const Tensor> inputs, std::vector<Tensor> &outputs);

  /// Each compilation reads the model's files again, and must find the same model.
  Result<> checkSources() const;

  /// These need `compiling_`, and inputs that have their `data`.
  Result<Shared> generalize(std::span<const Tensor> inputs);
  Result<Shared> specialize(std::span<const Tensor> inputs, const Error &cause);
  Result<Shared> compile(ShapePolicy::Bindings bindings, bool isGuess);

  const Compiler *compiler_;
  std::shared_ptr<DevicePool> devices_;
  Warn warn_;
  FileTimes sources_;
  std::atomic<size_t> compilations_ = 0;

  /// Guards the request, the policy, and the warnings that wait for it to be free.
  std::mutex compiling_;
  CompileRequest request_;
  ShapePolicy policy_;
  std::vector<std::string> warnings_;

  /// Guards the variants and their executors.
  std::mutex mutex_;
  /// The most recently used first.
  std::list<Shared> variants_;
};

} // namespace tenon::hal
