// A model's inputs, outputs and variants as the C API shows them.
#pragma once

#include "hal/Program.h"
#include "hal/Signature.h"

#include <tenon/runtime.h>

#include <list>

namespace tenon::hal::api {

/// It owns all that its infos point to.
class Infos {
public:
  explicit Infos(const Signature &signature);
  /// There must be at least one.
  explicit Infos(std::span<const Program> programs);

  Infos(const Infos &) = delete;
  Infos &operator=(const Infos &) = delete;

  const std::vector<const TenonTensorInfo *> &inputs() const { return inputs_; }
  const std::vector<const TenonTensorInfo *> &outputs() const { return outputs_; }
  const std::vector<TenonVariantInfo> &variants() const { return variants_; }

private:
  std::vector<const TenonTensorInfo *> describe(std::span<const DeclaredTensor> tensors);
  const char *keep(std::string text);

  std::list<std::string> texts_;
  std::list<Shape> shapes_;
  std::list<TenonTensorInfo> tensors_;
  std::list<std::vector<const TenonTensorInfo *>> lists_;
  std::vector<const TenonTensorInfo *> inputs_;
  std::vector<const TenonTensorInfo *> outputs_;
  std::vector<TenonVariantInfo> variants_;
};

} // namespace tenon::hal::api
