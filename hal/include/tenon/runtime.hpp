// <tenon/runtime.h> for C++17, whose comments state the contracts. Failures throw tenon::Error.
#pragma once

#include <tenon/runtime.h>

#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenon { // NOLINT(modernize-concat-nested-namespaces): this header is C++17.
inline namespace api {

class Error : public std::runtime_error {
public:
  Error(TenonStatus status, const char *message) : std::runtime_error(message), status_(status) {}

  TenonStatus status() const { return status_; }

private:
  TenonStatus status_;
};

using Options = std::vector<std::string>;
using Shape = std::vector<int64_t>;

namespace detail {

inline void check(TenonStatus status) {
  if (status != TENON_OK)
    throw Error(status, tenon_last_error());
}

/// Calls a function whose last argument receives a new handle.
template <typename Handle, typename Create, typename... Args>
std::shared_ptr<Handle> make(void (*release)(Handle *), Create create, Args... args) {
  Handle *handle = nullptr;
  check(create(args..., &handle));
  return {handle, release};
}

inline std::vector<const char *> pointersTo(const Options &options) {
  std::vector<const char *> pointers;
  for (const std::string &option : options)
    pointers.push_back(option.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

template <typename Count, typename Get, typename Handle>
auto list(Count count, Get get, Handle *handle) {
  std::vector<decltype(get(handle, 0))> infos(count(handle));
  for (size_t index = 0; index < infos.size(); ++index)
    infos[index] = get(handle, index);
  return infos;
}

} // namespace detail

/// Specialize it for types of your own, such as a half.
template <typename Element>
inline constexpr TenonElementType kElementType = TENON_TYPE_UNKNOWN;
// clang-format off
template <> inline constexpr TenonElementType kElementType<bool> = TENON_TYPE_BOOL;
template <> inline constexpr TenonElementType kElementType<int8_t> = TENON_TYPE_I8;
template <> inline constexpr TenonElementType kElementType<int16_t> = TENON_TYPE_I16;
template <> inline constexpr TenonElementType kElementType<int32_t> = TENON_TYPE_I32;
template <> inline constexpr TenonElementType kElementType<int64_t> = TENON_TYPE_I64;
template <> inline constexpr TenonElementType kElementType<uint8_t> = TENON_TYPE_U8;
template <> inline constexpr TenonElementType kElementType<uint16_t> = TENON_TYPE_U16;
template <> inline constexpr TenonElementType kElementType<uint32_t> = TENON_TYPE_U32;
template <> inline constexpr TenonElementType kElementType<uint64_t> = TENON_TYPE_U64;
template <> inline constexpr TenonElementType kElementType<float> = TENON_TYPE_F32;
template <> inline constexpr TenonElementType kElementType<double> = TENON_TYPE_F64;
// clang-format on

/// Copies of this class, and of those below, refer to the same object.
class Tensor {
public:
  /// Empty, for a run to write.
  Tensor() : handle_(detail::make(tenon_tensor_release, tenon_tensor_create)) {}

  static Tensor onDevice() {
    return Tensor(detail::make(tenon_tensor_release, tenon_tensor_create_on_device));
  }

  static Tensor wrap(TenonElementType element, const Shape &shape, void *data, size_t capacity) {
    return Tensor(detail::make(tenon_tensor_release, tenon_tensor_wrap, element, shape.data(),
                               shape.size(), data, capacity));
  }

  template <typename Element>
  static Tensor wrap(std::vector<Element> &elements, const Shape &shape) {
    return wrap(kElementType<Element>, shape, elements.data(), elements.size() * sizeof(Element));
  }

  TenonElementType element() const { return tenon_tensor_element(get()); }
  size_t byteSize() const { return tenon_tensor_byte_size(get()); }
  void *data() const { return tenon_tensor_data(get()); }

  Shape shape() const {
    const int64_t *sizes = tenon_tensor_shape(get());
    return {sizes, sizes + tenon_tensor_rank(get())};
  }

  template <typename Element>
  std::vector<Element> read() const {
    if (element() != kElementType<Element>)
      throw Error(TENON_ERROR_INVALID_ARGUMENT, "the tensor has elements of another type");
    std::vector<Element> elements(byteSize() / sizeof(Element));
    detail::check(tenon_tensor_read(get(), elements.data(), byteSize()));
    return elements;
  }

  TenonTensor *get() const { return handle_.get(); }

private:
  explicit Tensor(std::shared_ptr<TenonTensor> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<TenonTensor> handle_;
};

using Tensors = std::vector<Tensor>;

class Model {
public:
  std::vector<const TenonTensorInfo *> inputs() const {
    return detail::list(tenon_model_input_count, tenon_model_input, get());
  }
  std::vector<const TenonTensorInfo *> outputs() const {
    return detail::list(tenon_model_output_count, tenon_model_output, get());
  }
  std::vector<const TenonVariantInfo *> variants() const {
    return detail::list(tenon_model_variant_count, tenon_model_variant, get());
  }

  bool canRun(size_t variant) const {
    return tenon_model_check_variant(get(), variant) == TENON_OK;
  }
  void choose(size_t variant) const { detail::check(tenon_model_choose_variant(get(), variant)); }
  size_t currentVariant() const { return tenon_model_current_variant(get()); }

  /// Empty for the current variant.
  std::string whyPassedOver(size_t variant) const {
    const char *reason = tenon_model_why_passed_over(get(), variant);
    return reason ? reason : "";
  }

  void save(const std::string &path) const { detail::check(tenon_model_save(get(), path.c_str())); }

  void run(const Tensors &inputs, const Tensors &outputs) const {
    detail::check(tenon_model_run(get(), handlesOf(inputs).data(), inputs.size(),
                                  handlesOf(outputs).data(), outputs.size()));
  }

  /// Into new tensors.
  Tensors run(const Tensors &inputs) const {
    Tensors outputs(tenon_model_output_count(get()));
    run(inputs, outputs);
    return outputs;
  }

  /// It keeps the tensors until the run has ended, but not the memory that they wrap.
  std::future<void> runAsync(const Tensors &inputs, const Tensors &outputs) const {
    auto call = std::make_unique<Call>(Call{inputs, outputs, {}});
    std::future<void> ended = call->ended.get_future();
    detail::check(tenon_model_run_async(get(), handlesOf(inputs).data(), inputs.size(),
                                        handlesOf(outputs).data(), outputs.size(), finish,
                                        call.get()));
    std::ignore = call.release();
    return ended;
  }

  TenonModel *get() const { return handle_.get(); }

private:
  friend class Runtime;

  struct Call {
    Tensors inputs;
    Tensors outputs;
    std::promise<void> ended;
  };

  explicit Model(std::shared_ptr<TenonModel> handle) : handle_(std::move(handle)) {}

  static std::vector<TenonTensor *> handlesOf(const Tensors &tensors) {
    std::vector<TenonTensor *> handles;
    handles.reserve(tensors.size());
    for (const Tensor &tensor : tensors)
      handles.push_back(tensor.get());
    return handles;
  }

  static void finish(void *context, TenonStatus status, const char *message) {
    std::unique_ptr<Call> call(static_cast<Call *>(context));
    std::promise<void> ended = std::move(call->ended);
    // The caller may free what the tensors wrap as soon as it wakes.
    call.reset();
    if (status == TENON_OK)
      ended.set_value();
    else
      ended.set_exception(std::make_exception_ptr(Error(status, message)));
  }

  std::shared_ptr<TenonModel> handle_;
};

class Runtime {
public:
  explicit Runtime(const Options &options = {}, TenonWarningHandler handler = nullptr,
                   void *context = nullptr)
      : handle_(detail::make(tenon_runtime_release, tenon_runtime_create,
                             detail::pointersTo(options).data(), handler, context)) {}

  std::vector<const TenonTargetInfo *> targets() const {
    return detail::list(tenon_runtime_target_count, tenon_runtime_target, get());
  }

  Model load(const std::string &path, const Options &options = {}) const {
    return Model(detail::make(tenon_model_release, tenon_model_load, get(), path.c_str(),
                              detail::pointersTo(options).data()));
  }

  Model compile(const std::string &path, const Options &options = {}) const {
    return Model(detail::make(tenon_model_release, tenon_model_compile, get(), path.c_str(),
                              detail::pointersTo(options).data()));
  }

  TenonRuntime *get() const { return handle_.get(); }

private:
  std::shared_ptr<TenonRuntime> handle_;
};

} // namespace api
} // namespace tenon
